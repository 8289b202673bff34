import { call } from "../api.js";
import { h } from "../dom.js";
import { button } from "../parts.js";
import { Dialog } from "./dialog.js";

/** @param {string} name @param {string} suggestion */
function quarantine(name, suggestion) {
  const reason = h("input", { value: suggestion, maxlength: 200 });
  new Dialog(`Quarantine ${name}?`,
    h("p", "Its commands are denied and its messages held until you release it. Its queued and held commands end for good."),
    h("label.field", "Reason, for the record", reason),
  ).offer("Quarantine", "danger", () => call("agent.quarantine", { name, reason: reason.value }));
}

/** @param {string} name */
function release(name) {
  const discard = h("input", { type: "checkbox" });
  new Dialog(`Release ${name}?`,
    h("p", "It may call tools again, and the messages that were held are delivered in order."),
    h("label", discard, "Discard the held messages instead"),
  ).offer("Release", "primary", () => call("agent.release", { name, discard: discard.checked }));
}

/** @param {string} name @param {boolean} isQuarantined */
export function quarantineButton(name, isQuarantined, reason = "") {
  const made = isQuarantined ? button("Release…", () => release(name)) : button("Quarantine…", () => quarantine(name, reason));
  made.ariaLabel = `${isQuarantined ? "Release" : "Quarantine"} ${name}…`;
  return made;
}

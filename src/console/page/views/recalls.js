import { blastRadius, lift, listedRows, recall, recover, sourceScopes } from "../actions/recall.js";
import { call } from "../api.js";
import { h } from "../dom.js";
import { live, Watched } from "../live.js";
import { address, badge, button, drawing, form, heading, listing, messageLink, progressOf, quoted, row, time } from "../parts.js";

/** @param {Recall} one */
const recalled = ({ what, message, source, key }) => [`${what} `, message ? messageLink(message) : quoted(source ?? key ?? "")];

/** @param {Recall} one */
const buttons = (one) => one.state !== "lifted" && [button("Recover…", () => recover(one.recall)), button("Lift…", () => lift(one.recall))];

/** @param {Recall} one */
const recallRow = (one) =>
  row(h("a.id", { href: address("recalls", one.recall) }, one.recall), badge(one.state), recalled(one), time(one.time), h("div.actions", buttons(one)));

/** @param {AbortSignal} signal */
function list(signal) {
  const watched = new Watched(() => call("recall.list"), signal, () => live.counts.orders);
  const rows = listing(["Recall", "State", "Of", "Time (UTC)", ""], recallRow);
  const source = h("input", { placeholder: "A source's URL or domain", "aria-label": "Source to recall", size: 30, required: true });
  const preview = () => recall(quoted(source.value.trim()), sourceScopes(source.value.trim()));
  return [
    heading("Recalls", form(preview, source, h("button", "Recall…")), button("Recover all…", () => recover())),
    progressOf(watched, signal, ({ recalls }) => rows.show([...recalls].reverse(), "Nothing has been recalled.")),
    rows.element,
  ];
}

/** @type {View} */
export function recallsView([id], signal) {
  if (!id) return list(signal);
  const watched = new Watched(() => call("recall.show", { id, limit: listedRows }), signal, () => live.counts.orders);
  return drawing(watched, signal, (radius) => [
    h("div", heading(`Recall ${id}`, buttons(radius)), h("p.byline", badge(radius.state), h("span", recalled(radius)), time(radius.time))),
    blastRadius(radius),
  ]);
}

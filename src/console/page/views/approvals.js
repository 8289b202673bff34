import { Dialog } from "../actions/dialog.js";
import { call } from "../api.js";
import { h, sync } from "../dom.js";
import { live } from "../live.js";
import { agentLink, button, claim, counted, facts, figure, heading, messageLink, nothing, progressOf, quoted, tags, time } from "../parts.js";

/** @param {Hold} hold */
function particulars(hold) {
  const text = hold.arguments ?? "";
  return facts({
    // As signed, and whole. Parsing and printing it again could hide what the executor will read.
    Arguments: hold.withheld ? "Withheld from this approver's role"
      : [h("pre.quoted", { tabindex: 0 }, text), text.length > 400 && h("span.faint", `${counted(text.length, "character")}. Read to the end.`)],
    Claims: claim(hold.stated_reason),
    "Held for": [hold.reason, " ", h("code.faint", hold.rule)],
    Taint: tags(hold.taint),
    Origins: hold.origins.length > 0 && hold.origins.map((origin) =>
      h("div", tags([origin.tag]), " came with ", messageLink(origin.message), ` from ${origin.sender} `, origin.source && quoted(origin.source))),
    Attached: hold.attachments?.map((each) => h("div", messageLink(each.id), ` from ${each.sender} `, tags(each.taint),
      each.withheld ? h("p", h("strong", "Withheld from this approver's role. The executor gets it, and references above stand for what you cannot see."))
        : h("pre.quoted", { tabindex: 0 }, each.payload ?? "(not text)"))),
    Expires: [time(hold.expires), " UTC"],
    Digest: h("code.faint", hold.digest),
  });
}

/** The dialog keeps this one command still, whatever happens to the list. @param {Hold} hold @param {"approve" | "reject"} verb */
function decide(hold, verb) {
  const label = verb === "approve" ? "Approve" : "Reject";
  new Dialog(`${label} ${hold.tool ?? "this command"} for ${hold.sender}?`, particulars(hold), h("p.faint", `${live.approver} signs this digest, and nothing else.`))
    .offer(label, verb === "approve" ? "primary" : "danger", () => call(verb, { id: hold.id, digest: hold.digest }));
}

/** @param {Hold} hold */
const holdCard = (hold) =>
  h("article.panel.stack",
    h("header.heading", h("h2", agentLink(hold.sender), ` asks to run ${hold.tool ?? "a tool"} `, messageLink(hold.id)),
      h("div.actions", button("Reject…", () => decide(hold, "reject")), !hold.withheld && button("Approve…", () => decide(hold, "approve"), "primary"))),
    particulars(hold));

/** @param {import("../live.js").Watched<Answers["holds"]>} [inbox] @returns {View} */
export const approvalsView = (inbox) => (_, signal) => {
  if (!inbox) {
    return [heading("Approvals"), nothing("Approving takes an approver's key, not the operator's. Start the console with `sealbus console --approver NAME`.")];
  }
  const cards = h("div.stack");
  const footer = h("div");
  const progress = progressOf(inbox, signal, ({ holds, count }) => {
    sync(cards, holds, holdCard);
    const rest = count > holds.length ? [`${figure(count - holds.length)} more wait behind these.`] : [];
    sync(footer, count === 0 ? [`No command is waiting for ${live.approver}.`] : rest, nothing);
  });
  return [heading("Approvals", h("span.faint", `Deciding as ${live.approver}`)), progress, cards, footer];
};

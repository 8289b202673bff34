import { call, troubleOf } from "../api.js";
import { fill, h } from "../dom.js";
import { agentLink, badge, contentOf, counted, figure, messageLink, nothing, problem, prose, quoted, row, shortened, subjectOf, table } from "../parts.js";
import { Dialog } from "./dialog.js";

/** @typedef {{label: string, terms: object}} Scope */

export const listedRows = 20;

const tallies = {
  messages: "Messages tagged", agents: "Agents exposed", stores: "Store keys",
  cancelled: "Commands cancelled", executed: "Already ran", breaches: "Breaches",
};

/** @type {Record<string, string>} */
const whyStillExposed = {
  resetting: "It has not finished resetting.",
  offline: "It is offline, and is asked when it next connects.",
  no_hook: "It has no reset hook. Restart it, then run `sealbus agent clear`.",
  failed: "Its reset hook failed.",
  not_asked: "It has been exposed again since it was asked.",
};

/** @param {string} source @returns {Scope[]} */
export function sourceScopes(source) {
  const host = URL.canParse(source) && new URL(source).hostname;
  return [
    { label: "This source", terms: { source, match: "exact" } },
    { label: "All that begins so", terms: { source, match: "prefix" } },
    ...(host || /^[\w.-]+$/.test(source) ? [{ label: "Its whole domain", terms: { source, match: "domain" } }] : []),
  ];
}

/** @param {string} title @param {TraceNode[]} [commands] */
function commandTable(title, commands = []) {
  const rows = commands.map((each) =>
    row(messageLink(each.id), agentLink(each.sender), [subjectOf(each), " ", each.breach && badge("breach")], quoted(shortened(contentOf(each), 120))));
  return rows.length > 0 && table([title, "Agent", "Tool", "Arguments"], rows);
}

/** @param {Radius} radius */
export function blastRadius({ counts, agents = [], executed, cancelled, stores = [], truncated }) {
  return [
    h("dl.tallies", Object.entries(tallies).map(([name, label]) =>
      h("div", { class: name === "breaches" && counts[name] > 0 && "bad" }, h("dt", label), h("dd", figure(counts[name] ?? 0))))),
    commandTable("Already ran", executed),
    commandTable("Cancelled", cancelled),
    agents.length > 0 && table(["Agent", "Role", "Read", "Sent", "State"],
      agents.map((each) => row(agentLink(each.name), each.role, figure(each.read), figure(each.sent), badge(each.exposed ? "exposed" : "clear")))),
    stores.length > 0 && table(["Store", "Key to repair"], stores.map((each) => row(each.store, quoted(each.key)))),
    truncated && nothing(`Each list shows its first ${listedRows}. The counts are whole.`),
  ];
}

/**
 * Shows a dry run, and recalls only the scope whose dry run is on the screen.
 * @param {Child} subject @param {Scope[]} scopes
 */
export function recall(subject, scopes) {
  const radius = h("div.stack", { "aria-live": "polite" });
  let chosen = scopes[0];
  const choices = scopes.map((scope) =>
    h("label", h("input", { type: "radio", name: "scope", checked: scope === chosen, onchange: () => preview(scope) }), scope.label));
  const dialog = new Dialog("Recall this input?", h("p", subject),
    scopes.length > 1 && h("div.actions", { role: "radiogroup", "aria-label": "What to recall" }, choices), radius);

  const confirm = dialog.offer("Recall", "danger", async () => {
    const done = await call("recall", { ...chosen.terms, limit: listedRows });
    dialog.conclude(`Contained by recall ${done.recall}`,
      h("p", "No tool accepts what it reached. Recovery asks each exposed agent to reset its model's context."), blastRadius(done));
    offerRecovery(dialog, done.recall);
  });

  /** @param {Scope} scope */
  async function preview(scope) {
    chosen = scope;
    confirm.disabled = true;
    fill(radius, nothing("Working out the blast radius…"));
    try {
      const found = await call("recall.preview", { ...scope.terms, limit: listedRows });
      if (scope !== chosen) return;
      fill(radius, h("p.faint", "Dry run. Nothing has changed yet."), blastRadius(found));
      confirm.disabled = false;
    } catch (error) {
      if (scope === chosen) fill(radius, problem(troubleOf(error), () => preview(scope)));
    }
  }
  preview(chosen);
}

/** @param {TraceNode} node */
export function recallMessage({ id, sender, source }) {
  const subject = [`Message ${id} from ${sender}`, source && [", with the source ", quoted(source)]];
  const itself = { label: "Only this message", terms: { id } };
  recall(subject, source ? [...sourceScopes(source), itself] : [itself]);
}

/** @param {Dialog} dialog @param {string} [id] */
function offerRecovery(dialog, id) {
  dialog.offer("Recover agents", "primary", async () => {
    const { recovered, remaining } = await call("recover", { id });
    const rows = remaining.slice(0, 100).map(({ name, state }) => row(agentLink(name), prose(whyStillExposed[state] ?? state)));
    dialog.conclude(`${counted(recovered.length, "agent")} recovered`,
      remaining.length ? table([`Still exposed: ${figure(remaining.length)}`, "Why"], rows) : h("p", "No agent is exposed any more."));
  });
}

/** @param {string} [id] by default all recalls */
export function recover(id) {
  const explanation = h("p", "Each exposed agent is asked to reset its model's context, and is cleared when it has. It loses its work in hand.");
  offerRecovery(new Dialog("Recover the exposed agents?", explanation), id);
}

/** @param {string} id */
export function lift(id) {
  new Dialog(`Lift recall ${id}?`,
    h("p", "Its tag comes off, its source is unblocked, and what it set aside is delivered. Cancelled commands and revoked keys stay so."),
  ).offer("Lift", "danger", () => call("recall.lift", { id }));
}

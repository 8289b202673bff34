import { quarantineButton } from "../actions/quarantine.js";
import { recall } from "../actions/recall.js";
import { call } from "../api.js";
import { h } from "../dom.js";
import { live, Watched } from "../live.js";
import { agentLink, badge, button, drawing, facts, fromNow, heading, listing, messageLink, progressOf, quoted, row, table, tags, time, trustMeter } from "../parts.js";

const shownAgents = 200;
const soonMs = 86_400_000;

/** @param {Key[]} keys */
function lastExpiries(keys) {
  /** @type {Map<string, number>} */
  const ends = new Map();
  for (const { agent, state, expires } of keys) {
    if (state === "valid") ends.set(agent, Math.max(ends.get(agent) ?? 0, expires ? Date.parse(expires) : Infinity));
  }
  return ends;
}

/** @param {number} end */
function expiryOf(end) {
  if (end === Infinity) return { text: "never", isSoon: false };
  return { text: end === 0 ? "no valid key" : fromNow(new Date(end).toISOString()), isSoon: end < Date.now() + soonMs };
}

/** @param {ListedAgent & {expiry?: {text: string, isSoon: boolean}}} agent */
const agentRow = ({ name, role, trust, exposure, quarantined, expiry }) =>
  row([agentLink(name), " ", quarantined && badge("quarantined")], role, trustMeter(trust), tags(exposure),
    h("span", { class: expiry?.isSoon ? "badge warn" : "faint" }, expiry?.text ?? "unknown"), quarantineButton(name, quarantined));

/** @param {AbortSignal} signal */
function list(signal) {
  const agents = new Watched(() => call("agent.list"), signal);
  const keys = new Watched(() => call("key.list"), signal, () => live.counts.orders);
  const rows = listing(["Agent", "Role", "Trust", "Exposure", "Key expires", ""], agentRow);
  const search = h("input", { type: "search", placeholder: "Name, role or tag", "aria-label": "Filter agents", oninput: show });

  function show() {
    if (!agents.value) return;
    const words = search.value.trim().toLowerCase();
    const ends = keys.value && lastExpiries(keys.value.keys);
    const endOf = (/** @type {ListedAgent} */ agent) => ends?.get(agent.name) ?? 0;
    const lapses = (/** @type {ListedAgent} */ agent) => Number(endOf(agent) < Date.now() + soonMs);
    const matches = agents.value.agents
      .filter(({ name, role, exposure }) => [name, role, ...exposure].join(" ").toLowerCase().includes(words))
      .sort((a, b) => Number(b.quarantined) - Number(a.quarantined) || a.trust - b.trust || lapses(b) - lapses(a) || b.exposure.length - a.exposure.length);
    const shown = matches.slice(0, shownAgents).map((agent) => ({ ...agent, expiry: ends && expiryOf(endOf(agent)) }));
    rows.show(shown, words ? "No agent matches." : "No agent is enrolled. Run `sealbus agent add`.", matches.length - shown.length);
  }
  return [heading("Agents", search), progressOf(agents, signal, show), progressOf(keys, signal, show), rows.element];
}

/** @param {Key} key */
function keyRow({ id, agent, state, added, expires }) {
  const subject = `All that key ${id} of ${agent} has signed. The key is revoked for good.`;
  return row(h("code", id), badge(state), time(added), expires ? [time(expires), ` (${fromNow(expires)})`] : "never",
    button("Recall as leaked…", () => recall(subject, [{ label: "This key", terms: { key: id } }])));
}

/** @param {Agent} agent */
function profile({ name, role, memory, quarantine, trust, exposure, keys }) {
  return [
    heading(name, quarantineButton(name, quarantine !== null)),
    h("div.panel", facts({
      Role: role ?? "removed",
      Memory: memory,
      Trust: [trustMeter(trust.score), trust.full_at && h("span.faint", ` full again ${fromNow(trust.full_at)}`)],
      Quarantine: quarantine && [badge("quarantined"), quarantine.automatic && " automatically", " since ", time(quarantine.since), " ", quoted(quarantine.reason)],
      Exposure: exposure.length === 0 && tags(),
    })),
    exposure.length > 0 && table(["Exposed to", "By message", "Source"],
      exposure.map(({ tag, message, source }) => row(tags([tag]), messageLink(message), source && quoted(source)))),
    trust.changes.length > 0 && table(["Trust changed (UTC)", "Cause", "Times", "Points lost", "Message"],
      trust.changes.map((change) => row(time(change.time), change.cause, change.count, change.lost, change.message !== "0" && messageLink(change.message)))),
    table(["Key", "State", "Added (UTC)", "Expires", ""], keys.map(keyRow)),
  ];
}

/** @type {View} */
export const agentsView = ([name], signal) =>
  name ? drawing(new Watched(() => call("agent.show", { name }), signal), signal, profile) : list(signal);

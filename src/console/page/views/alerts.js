import { complain } from "../actions/dialog.js";
import { quarantineButton } from "../actions/quarantine.js";
import { call } from "../api.js";
import { h, sync } from "../dom.js";
import { explorer } from "../lineage/explorer.js";
import { refresh, Watched } from "../live.js";
import { address, agentLink, badge, button, counted, figure, heading, listing, menu, messageLink, progressOf, row, spaced, time } from "../parts.js";

const listedAlerts = 200;

/** @param {object} filters */
export const listAlerts = (filters = {}) => call("alerts.list", { limit: listedAlerts, ...filters });

/** @param {Alert} alert */
const acknowledgement = ({ id, acknowledged }) =>
  acknowledged ? badge("acknowledged") : button("Acknowledge", () => call("alerts.acknowledge", { id }).then(refresh, complain));

/** @param {Alert} alert */
const alertRow = (alert) =>
  row(badge(alert.severity), spaced(alert.kind), h("a.summary", { href: address("alerts", alert.id) }, alert.summary),
    figure(alert.count), time(alert.last), acknowledgement(alert));

/** @param {Watched<Answers["alerts.list"]>} open shared with the navigation @param {string} which @param {AbortSignal} signal */
function list(open, which, signal) {
  const watched = which === "all" ? new Watched(() => listAlerts({ all: true }), signal) : open;
  const rows = listing(["Severity", "Kind", "What happened", "Times", "Last (UTC)", ""], alertRow);
  const choice = menu("Which alerts", { open: "Open", all: "Acknowledged too" }, () => location.assign(address("alerts", choice.value)));
  choice.value = which;
  return [
    heading("Alerts", choice),
    progressOf(watched, signal, ({ alerts, omitted }) => rows.show(alerts, "No alert is open.", omitted)),
    rows.element,
  ];
}

/** @param {{alert: Alert, agent?: Agent}} subject */
function header({ alert, agent }) {
  const involved = alert.agent ? [alert.agent] : alert.agents;
  return h("div",
    heading(alert.summary, agent && quarantineButton(agent.name, agent.quarantine !== null, `Alert ${alert.id}`), acknowledgement(alert)),
    h("p.byline",
      badge(alert.severity), h("span", spaced(alert.kind)), h("span", `${counted(alert.count, "time")}, last at `, time(alert.last), " UTC"),
      involved.map(agentLink), agent?.quarantine && badge("quarantined"), agent && h("span", `trust ${agent.trust.score}`),
      alert.measures.map(({ name, seen, usual }) => h("span", `${spaced(name)} ${figure(seen)}, usually ${figure(usual)}`)),
      alert.messages.length > 1 && h("span", "messages ", alert.messages.map((id) => [messageLink(id), " "]))));
}

/** @param {string} id @param {AbortSignal} signal */
function investigation(id, signal) {
  let mayShowAgent = true;
  const watched = new Watched(async () => {
    const [alert] = (await call("alerts.list", { id })).alerts;
    if (!alert.agent || !mayShowAgent) return { alert };
    // A key may have the right to alerts and not to agents.
    const agent = await call("agent.show", { name: alert.agent }).catch((error) => void (mayShowAgent = !error.trouble?.denied));
    return { alert, agent };
  }, signal);
  const top = h("div");
  const graph = h("div.filling");
  const progress = progressOf(watched, signal, (subject) => {
    const { messages, stem, input } = subject.alert;
    sync(top, [subject], header);
    sync(graph, messages.slice(0, 1), (first) => explorer(first, "up", signal, (stem === "external" && input) || undefined));
  });
  return [progress, top, graph];
}

/** @param {Watched<Answers["alerts.list"]>} open @returns {View} */
export const alertsView = (open) => ([which = "open"], signal) =>
  /^\d+$/.test(which) ? investigation(which, signal) : list(open, which, signal);

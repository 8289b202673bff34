import { complain } from "./actions/dialog.js";
import { call, signIn } from "./api.js";
import { fill, h, sync } from "./dom.js";
import { keepTicking, live, onTick, tick, Watched } from "./live.js";
import { address, button, figure, problem, prose } from "./parts.js";
import { agentsView } from "./views/agents.js";
import { alertsView, listAlerts } from "./views/alerts.js";
import { approvalsView } from "./views/approvals.js";
import { lineageView } from "./views/lineage.js";
import { recallsView } from "./views/recalls.js";
import { trafficView } from "./views/traffic.js";

/** @typedef {Record<string, {title: string, view: View, count?: HTMLElement}>} Sections */

const brand = () => h("span.brand", h("img", { src: "/icon.svg", alt: "" }), "Sealbus");

/** @template T @param {Watched<T>} watched @param {(value: T) => number} count */
function counter(watched, count) {
  const element = h("span.count");
  watched.onChange(() => fill(element, watched.value && count(watched.value) > 0 ? figure(count(watched.value)) : null));
  return element;
}

/** @returns {Sections} */
function sections() {
  const alerts = new Watched(listAlerts);
  const inbox = live.approver ? new Watched(() => call("holds"), undefined, () => live.counts.notices + live.counts.orders) : undefined;
  const pressing = (/** @type {Alert} */ { severity }) => severity !== "info" && severity !== "low";
  return {
    alerts: { title: "Alerts", view: alertsView(alerts), count: counter(alerts, (open) => open.alerts.filter(pressing).length) },
    traffic: { title: "Traffic", view: trafficView },
    approvals: { title: "Approvals", view: approvalsView(inbox), count: inbox && counter(inbox, ({ count }) => count) },
    agents: { title: "Agents", view: agentsView },
    lineage: { title: "Lineage", view: lineageView },
    recalls: { title: "Recalls", view: recallsView },
  };
}

function currentAddress() {
  try {
    return location.hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

/** @param {Sections} all */
function showConsole(all) {
  const main = h("main", { tabindex: -1 });
  const banner = h("div.banner");
  const connection = h("span.connection");
  const links = Object.entries(all).map(([name, { title, count }]) => h("a", { href: address(name) }, title, count));
  fill(document.body, h("header.bar", brand(), h("nav", { "aria-label": "Sections" }, links), connection), banner, main);

  onTick(() => {
    const state = { name: live.name, isLive: !live.trouble };
    sync(connection, [state], ({ name, isLive }) => h("span", { class: isLive ? "good" : "bad" }, isLive ? `Live as ${name}` : "Not live"));
    sync(banner, live.trouble ? [live.trouble] : [], (trouble) => problem({ ...trouble, remedy: `What you see may be out of date. ${trouble.remedy}` }));
  });

  let leaving = new AbortController();
  function route() {
    if (location.hash.startsWith("#ticket=")) return location.reload();
    leaving.abort();
    leaving = new AbortController();
    const [wanted, ...parameters] = currentAddress();
    const name = Object.hasOwn(all, wanted) ? wanted : "alerts";
    for (const link of links) link.ariaCurrent = link.hash === address(name) ? "page" : null;
    document.title = `${all[name].title} · Sealbus`;
    fill(main, all[name].view(parameters, leaving.signal));
    main.focus({ preventScroll: true });
  }
  addEventListener("hashchange", route);
  route();
}

function showSignIn() {
  const status = h("p.faint", { role: "status" });
  const ask = () => call("link").then(() => fill(status, "The console has a new link for you, where it put the first."), complain);
  fill(document.body, h("main.welcome.stack", brand(), h("h1", "This tab is not signed in"),
    h("p", prose("A link from `sealbus console` signs in one tab, once.")), h("div", button("Get a new link", ask, "primary")), status));
  addEventListener("hashchange", () => location.reload());
}

await signIn();
await tick();
if (live.trouble?.code !== "signed_out") {
  showConsole(sections());
  await keepTicking();
}
showSignIn();

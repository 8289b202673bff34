import { Dialog } from "../actions/dialog.js";
import { call } from "../api.js";
import { fill, h, sync } from "../dom.js";
import { live, onTick, retry } from "../live.js";
import { address, agentLink, badge, button, claim, contentOf, heading, listing, menu, messageLink, problem, quoted, row, shortened, spaced, subjectOf, tags, time } from "../parts.js";

const shownRows = 200;
const hourMs = 3_600_000;
/** @type {Record<string, {label: string, filters: object}>} */
const scopes = {
  calls: { label: "Calls and acts", filters: {} },
  denials: { label: "Denials", filters: { verdicts: ["denied"] } },
  everything: { label: "Everything", filters: { all: true } },
};

/** @param {TrailRow} entry */
function trafficRow(entry) {
  // A certificate would fill the row.
  const content = entry.kind === "act" ? contentOf(entry).replace(/"[0-9a-f]{128}"/g, '"…"') : contentOf(entry);
  const what = [
    h("div", h("strong", entry.kind === "policy" ? "loads a policy" : subjectOf(entry)), " ", content && quoted(shortened(content, 160))),
    entry.source && h("div", h("span.faint", "From "), quoted(shortened(entry.source, 160))),
    entry.reason && h("div.faint", entry.reason),
    entry.stated_reason && h("div", claim(shortened(entry.stated_reason, 160))),
  ];
  const outcome = entry.outcome && entry.outcome !== "not_run" && entry.outcome !== entry.verdict && h("div.faint", spaced(entry.outcome));
  const id = entry.kind === "policy" ? entry.id : messageLink(entry.id);
  return row(time(entry.time), id, agentLink(entry.agent), [badge(entry.verdict), outcome], what, tags(entry.taint));
}

/** @param {string} scope */
function download(scope) {
  const period = menu("Period", { 1: "The last hour", 24: "The last day", 168: "The last week" }, () => {});
  const dialog = new Dialog("Download as CSV", h("label.field", `${scopes[scope].label}, with every field of the audit`, period));
  dialog.offer("Download", "primary", async () => {
    const { text, cut_at } = await call("csv", { ...scopes[scope].filters, since_ms: Date.now() - Number(period.value) * hourMs });
    // Without the byte order mark, Excel would not read it as UTF-8.
    const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
    h("a", { href, download: `sealbus-${scope}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    if (cut_at) dialog.conclude("The file is incomplete", h("p", "It was full at ", time(cut_at), " UTC. For all of it, run ", h("code", "sealbus audit list --format csv"), "."));
  });
}

/** @type {View} */
export function trafficView([wanted = "calls"], signal) {
  const scope = Object.hasOwn(scopes, wanted) ? wanted : "calls";
  const trail = live.trails[scope];
  ++trail.readers;
  signal.addEventListener("abort", () => --trail.readers);

  /** @type {TrailRow[] | undefined} */
  let frozen;
  const rows = listing(["Time (UTC)", "Id", "Agent", "Verdict", "What", "Taint"], trafficRow);
  const trouble = h("div");
  const gap = h("div");
  const search = h("input", { type: "search", placeholder: "Filter these rows", "aria-label": "Filter these rows", oninput: show });
  const pause = button("Pause", () => {
    frozen = frozen ? undefined : [...trail.rows.values()];
    fill(pause, frozen ? "Resume" : "Pause");
    show();
  });

  function show() {
    const words = search.value.trim().toLowerCase();
    const matches = (frozen ?? [...trail.rows.values()]).filter((entry) => Object.values(entry).join(" ").toLowerCase().includes(words));
    sync(trouble, trail.error && !live.trouble ? [trail.error] : [], (error) => problem(error, retry));
    sync(gap, trail.skipped ? [trail.skipped] : [], (until) =>
      h("p.faint", "The bus was too busy to show it all: rows before ", time(until), " were skipped. The CSV skips none."));
    rows.show(matches.slice(-shownRows).reverse(), trail.error ? "" : words ? "No recent row matches." : "Nothing so far. New rows appear as they happen.");
  }
  onTick(show, signal);

  const tabs = Object.entries(scopes).map(([name, { label }]) =>
    h("a", { href: address("traffic", name), "aria-current": name === scope && "true" }, label));
  return [heading("Traffic", h("div.tabs", tabs), search, pause, button("CSV…", () => download(scope))), trouble, gap, rows.element];
}

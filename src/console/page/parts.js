// Small pieces that the views share.
import { h, sync } from "./dom.js";
import { live, onTick, retry } from "./live.js";

/** @param {string[]} parts */
export const address = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;
/** @param {string} id */
export const messageLink = (id) => h("a.id", { href: address("lineage", id) }, id);
/** @param {string} name */
export const agentLink = (name) => h("a.name", { href: address("agents", name) }, name);

/** @param {number} number */
export const figure = (number) => number.toLocaleString("en");
/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
/** @param {string} name */
export const spaced = (name) => name.replaceAll("_", " ");
/** @param {string} text @param {number} most */
export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1).replace(/\p{Cs}$/u, "")}…` : text);

/** In UTC, as on the command line. @param {string} moment */
export function time(moment) {
  const isToday = moment.startsWith(new Date().toISOString().slice(0, 10));
  return h("time", { datetime: moment, title: moment }, moment.slice(isToday ? 11 : 0, 19).replace("T", " "));
}

/** Such as "in 3 days". @param {string} moment */
export function fromNow(moment) {
  const minutes = (Date.parse(moment) - Date.now()) / 60_000;
  const words = new Intl.RelativeTimeFormat("en");
  if (Math.abs(minutes) < 90) return words.format(Math.round(minutes), "minute");
  return Math.abs(minutes) < 2880 ? words.format(Math.round(minutes / 60), "hour") : words.format(Math.round(minutes / 1440), "day");
}

/** A tag keeps its colour everywhere. @param {string} tag */
export function hueOf(tag) {
  if (tag.startsWith("recalled:")) return "hue-recalled";
  if (tag === "external") return "hue-external";
  return `hue-${[...tag].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % 4}`;
}

/** @param {string[]} [names] */
export function tags(names = []) {
  return names.length ? h("span.tags", names.map((tag) => h("span.tag", { class: hueOf(tag) }, tag))) : h("span.faint", "clean");
}

/** @type {Record<string, string>} */
const tones = {
  ...Object.fromEntries(["critical", "high", "denied", "quarantined", "breach", "revoked", "expired"].map((word) => [word, "bad"])),
  ...Object.fromEntries(["medium", "held", "observed", "tagging", "exposed"].map((word) => [word, "warn"])),
  ...Object.fromEntries(["allowed", "valid", "applied"].map((word) => [word, "good"])),
};

/** @param {string} word */
export const badge = (word) => h("span.badge", { class: tones[word] }, spaced(word));

/** @param {number} score */
export const trustMeter = (score) =>
  h("span.trust", h("meter", { min: 0, max: 100, low: 50, high: 80, optimum: 100, value: score, "aria-label": "Trust" }), score);

/** @param {Entry} entry */
export const subjectOf = (entry) => entry.verb ?? entry.tool ?? entry.topic ?? spaced(entry.type ?? "refusal");

/** @param {Entry & {arguments?: string}} entry */
export function contentOf(entry) {
  if (entry.erased) return "(erased)";
  return entry.arguments ?? entry.payload ?? (entry.payload_base64 ? "(not text)" : "");
}

/** Text that an agent chose. @param {string} text */
export const quoted = (text) => h("code.quoted", text);

/** @param {string} [reason] */
export const claim = (reason) => reason && [h("span.faint", "Its own words, untrusted: "), quoted(reason)];

/** Those without a value are left out. @param {Record<string, Child>} values */
export const facts = (values) =>
  h("dl.facts", Object.entries(values).map(([name, value]) => (value ? [h("dt", name), h("dd", value)] : null)));

/** @param {string} label @param {() => unknown} onclick @param {"primary" | "danger"} [tone] */
export const button = (label, onclick, tone) => h("button", { type: "button", class: tone, onclick }, label);

/** @param {Child} title @param {Child[]} actions */
export const heading = (title, ...actions) => h("header.heading", h("h1", title), h("div.actions", actions));

/** Text in `backticks` is a command. @param {string} text */
export const prose = (text) => text.split("`").map((part, i) => (i % 2 ? h("code", part) : part));

/** @param {string} text */
export const nothing = (text) => h("p.nothing", prose(text));

/** @param {string[]} columns @param {Child} rows cells, or a body that is filled later */
export function table(columns, rows) {
  const body = rows instanceof HTMLTableSectionElement ? rows : h("tbody", rows);
  return h("div.sheet", h("table", h("thead", h("tr", columns.map((name) => h("th", { scope: "col" }, name)))), body));
}

/** @param {Child[]} cells */
export const row = (...cells) => h("tr", cells.map((cell) => h("td", cell)));

/** @param {Trouble} trouble @param {() => unknown} [again] */
export function problem(trouble, again) {
  const lacksRight = trouble.denied && !trouble.code.startsWith("key_") && trouble.code !== "not_held";
  return h("div.problem", { role: "alert" },
    h("p", lacksRight && h("strong", "This key lacks the right. "), prose(`${trouble.reason} ${trouble.remedy} `), h("code.faint", trouble.code)),
    again && button("Try again", again));
}

/**
 * Says that an answer has yet to come, or why it cannot, and otherwise hands it to `show`.
 * @template T
 * @param {import("./live.js").Watched<T>} watched @param {AbortSignal} signal @param {(value: T) => void} show
 */
export function progressOf(watched, signal, show) {
  const place = h("div");
  const explain = () => {
    const isAwaited = watched.value === undefined && !live.trouble;
    const notes = watched.trouble && !live.trouble ? [watched.trouble] : isAwaited ? [null] : [];
    sync(place, notes, (trouble) => (trouble ? problem(trouble, retry) : nothing("Loading…")));
  };
  onTick(explain, signal);
  watched.onChange(() => {
    explain();
    if (watched.value !== undefined) show(watched.value);
  }, signal);
  return place;
}

/**
 * Draws an answer whenever it changes.
 * @template T
 * @param {import("./live.js").Watched<T>} watched @param {AbortSignal} signal @param {(value: T) => Child} draw
 */
export function drawing(watched, signal, draw) {
  const place = h("div");
  return [progressOf(watched, signal, (value) => sync(place, [value], () => h("div.stack", draw(value)))), place];
}

/**
 * A table whose rows change, and what to say while it has none.
 * @template T
 * @param {string[]} columns @param {(item: T) => Element} draw
 */
export function listing(columns, draw) {
  const body = h("tbody");
  const sheet = table(columns, body);
  const footer = h("div");
  sheet.hidden = true;
  return {
    element: [sheet, footer],
    /** @param {T[]} items @param {string} ifEmpty @param {number} [omitted] */
    show(items, ifEmpty, omitted = 0) {
      sync(body, items, draw);
      sheet.hidden = items.length === 0;
      sync(footer, sheet.hidden ? [ifEmpty] : omitted > 0 ? [`${figure(omitted)} more are not shown.`] : [], nothing);
    },
  };
}

/** @param {string} label @param {Record<string, string>} choices @param {() => void} onchange */
export const menu = (label, choices, onchange) =>
  h("select", { "aria-label": label, onchange }, Object.entries(choices).map(([value, text]) => h("option", { value }, text)));

/** @param {() => void} onsubmit @param {Child[]} fields */
export function form(onsubmit, ...fields) {
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    onsubmit();
  };
  return h("form.actions", { onsubmit: submit }, fields);
}

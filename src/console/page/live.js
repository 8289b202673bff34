// Every question to the broker is logged. So the page polls only the console, which answers from memory, and asks
// the broker again when the audit trail says that something has happened.
import { call, troubleOf } from "./api.js";

const tickMs = 1000;
const shortestGapMs = 3000;
const longestGapMs = 60_000;
const keptRows = 500;

export class Trail {
  /** Oldest first. @type {Map<string, TrailRow>} */
  rows = new Map();
  next = 0;
  readers = 0;
  /** @type {string | null} */
  skipped = null;
  /** @type {Trouble | null} */
  error = null;

  /** @param {News["trails"][string]} news */
  take({ rows, ...rest }) {
    Object.assign(this, rest);
    for (const row of rows) {
      const earlier = this.rows.get(row.id);
      if (row.kind !== "outcome") this.rows.set(row.id, row);
      else if (earlier) this.rows.set(row.id, { ...earlier, outcome: row.outcome });
    }
    for (const id of this.rows.keys()) if (this.rows.size > keptRows) this.rows.delete(id);
  }
}

export const live = {
  name: "",
  /** @type {string | undefined} */
  approver: undefined,
  /** Why the broker or the console cannot be asked. @type {Trouble | undefined} */
  trouble: undefined,
  /** @type {Record<string, Trail>} */
  trails: { calls: new Trail(), denials: new Trail(), everything: new Trail() },
  /** These only grow. */
  counts: { events: 0, orders: 0, notices: 0 },
};

const ticks = new EventTarget();
let wantsRetry = true;

/** Calls now, and whenever `live` may have changed. @param {() => void} listener @param {AbortSignal} [signal] */
export function onTick(listener, signal) {
  ticks.addEventListener("tick", listener, { signal });
  listener();
}

/** Has all that is shown asked for again at once, after the person has changed something. */
export const refresh = () => ticks.dispatchEvent(new Event("refresh"));

/** Also asks again for what was denied. */
export function retry() {
  wantsRetry = true;
  ticks.dispatchEvent(new Event("retry"));
}

export async function tick() {
  const wanted = Object.entries(live.trails).filter(([name, trail]) => name === "calls" || trail.readers > 0);
  const wasAway = live.trouble !== undefined;
  try {
    const seen = Object.fromEntries(wanted.map(([name, trail]) => [name, trail.next]));
    const answer = call("live", { seen, retry: wantsRetry });
    wantsRetry = false;
    const news = await answer;
    Object.assign(live, { name: news.name, approver: news.approver, trouble: news.trouble });
    live.counts.notices = news.notices ?? 0;
    for (const [name, trail] of wanted) trail.take(news.trails[name]);
    for (const row of news.trails.calls.rows) {
      // A denied question is a row too, and must not lead to the next.
      if (row.kind !== "query") ++live.counts.events;
      if (row.kind === "act" || (row.kind === "outcome" && !row.executor)) ++live.counts.orders;
    }
  } catch (error) {
    live.trouble = troubleOf(error);
  }
  ticks.dispatchEvent(new Event("tick"));
  if (wasAway && !live.trouble) refresh();
}

/** Returns once the console no longer knows this tab. */
export async function keepTicking() {
  while (live.trouble?.code !== "signed_out") {
    await new Promise((resolve) => setTimeout(resolve, tickMs));
    if (!document.hidden) await tick();
  }
}

/**
 * An answer of the broker's that is kept fresh until the signal.
 * @template T
 */
export class Watched extends EventTarget {
  /** @type {T | undefined} */
  value;
  /** @type {Trouble | undefined} */
  trouble;
  #load;
  #version;
  #loadedVersion = -1;
  #isLoading = false;
  #isStale = true;
  #notBefore = 0;
  #notAfter = 0;

  /** @param {() => Promise<T>} load @param {AbortSignal} [signal] @param {() => number} version grows when it may have changed */
  constructor(load, signal, version = () => live.counts.events) {
    super();
    this.#load = load;
    this.#version = version;
    const invalidate = () => {
      this.#isStale = true;
      this.#update();
    };
    ticks.addEventListener("refresh", () => this.trouble?.denied || invalidate(), { signal });
    ticks.addEventListener("retry", invalidate, { signal });
    onTick(() => this.#update(), signal);
  }

  /** @param {() => void} listener @param {AbortSignal} [signal] */
  onChange(listener, signal) {
    this.addEventListener("change", listener, { signal });
    listener();
  }

  async #update() {
    const started = performance.now();
    const isDue = started > (this.#version() === this.#loadedVersion ? this.#notAfter : this.#notBefore);
    if (this.#isLoading || live.trouble || !(this.#isStale || (isDue && !this.trouble?.denied))) return;
    this.#isLoading = true;
    this.#isStale = false;
    this.#loadedVersion = this.#version();
    try {
      this.value = await this.#load();
      this.trouble = undefined;
    } catch (error) {
      this.trouble = troubleOf(error);
    }
    this.#isLoading = false;
    // A costly answer is asked for less often.
    const now = performance.now();
    this.#notBefore = now + Math.max(shortestGapMs, 5 * (now - started));
    this.#notAfter = Math.max(this.#notBefore, now + longestGapMs);
    this.dispatchEvent(new Event("change"));
  }
}

// The graph, with its tools and the details of the selected message.
import { recallMessage } from "../actions/recall.js";
import { call, troubleOf } from "../api.js";
import { fill, h } from "../dom.js";
import { address, agentLink, badge, button, claim, contentOf, counted, facts, form, nothing, problem, quoted, spaced, subjectOf, tags, time } from "../parts.js";
import { Folding } from "./folding.js";
import { Graph } from "./graph.js";

/** @param {TraceNode} node */
function details(node) {
  const content = contentOf(node);
  const isCut = node.payload !== undefined && new Blob([node.payload]).size < (node.size ?? 0);
  const readers = node.read_by ?? [];
  return facts({
    Sender: agentLink(node.sender),
    [node.tool ? "Tool" : "Subject"]: subjectOf(node),
    Time: time(node.time),
    Verdict: [badge(node.verdict), node.outcome && ` ${spaced(node.outcome)}`],
    Why: node.reason,
    Rule: node.rule && h("code", node.rule),
    Taint: tags(node.taint),
    Source: node.source && quoted(node.source),
    Content: content && [quoted(content), isCut && h("span.faint", ` … of ${counted(node.size ?? 0, "byte")}`)],
    Contains: node.matches?.map((match) => [quoted(match), " "]),
    Around: isCut && node.excerpt && quoted(node.excerpt),
    Claims: claim(node.stated_reason),
    "Read by": readers.length > 0 && [readers.slice(0, 8).map((name) => [agentLink(name), " "]), readers.length > 8 && `and ${readers.length - 8} more`],
    Session: node.session,
  });
}

/**
 * An alert blames the first message that brought a tag. A better suspect is the first with such a tag that holds the
 * command's arguments. Others hold them too, such as the secret that was to be sent.
 * @param {Trace} trace @param {string} input
 */
function likelySource({ nodes, root }, input) {
  const foreign = nodes.find(({ id }) => id === input)?.taint ?? [];
  const [first] = nodes
    .filter(({ id, matches, taint, source }) => id !== root && matches?.length && (source || taint?.some((tag) => foreign.includes(tag))))
    .sort((a, b) => Number(Boolean(b.source)) - Number(Boolean(a.source)) || Number(a.id) - Number(b.id));
  return first?.id ?? input;
}

/** @param {HTMLElement} place @param {Trace} trace @param {string} [input] */
function explore(place, trace, input) {
  const suspect = input && likelySource(trace, input);
  const folding = new Folding(trace, suspect);
  const panel = h("aside.details.stack", { "aria-label": "Selected message" });
  const status = h("span.faint", { role: "status" });
  const graph = new Graph(folding, { isUp: trace.direction === "up", suspect, onSelect });

  /** @param {import("./folding.js").Branch} branch */
  function onSelect(branch) {
    const { node } = branch;
    const collapse = () => {
      folding.collapse(branch);
      graph.focus();
      graph.select(branch);
    };
    fill(status, `${folding.drawn().length} of ${counted(trace.nodes.length, "message")}`, trace.truncated && ", cut short by a limit");
    fill(panel,
      h("h2", `${node.id === suspect ? "Likely source: message" : "Message"} ${node.id}`),
      h("div.actions",
        node.type !== "refusal" && button("Recall…", () => recallMessage(node), node.id === suspect ? "primary" : undefined),
        h("a.button", { href: address("lineage", node.id, "up") }, "Sources"),
        h("a.button", { href: address("lineage", node.id, "down") }, "Reach"),
        branch.shown.size > 0 && button("Fold", collapse)),
      details(node));
  }

  const wanted = h("input", { type: "search", placeholder: "Find an id", "aria-label": "Find an id in this lineage", size: 14 });
  const find = () => {
    const found = folding.reveal(wanted.value.trim());
    if (!found) return fill(status, `${wanted.value.trim()} is not in this lineage`);
    graph.select(found);
    graph.fit();
  };
  fill(place, h("div.explorer",
    h("div.canvas",
      h("div.tools", form(find, wanted), status,
        h("div.actions",
          h("button", { "aria-label": "Zoom out", onclick: () => graph.magnify(0.75) }, "−"),
          h("button", { "aria-label": "Zoom in", onclick: () => graph.magnify(1 / 0.75) }, "+"),
          button("Fit", () => graph.fit()))),
      graph.element,
      h("p.legend", h("span.key.hatched"), "tainted", h("span.key"), "declared link", h("span.key.inferred"), "inferred link")),
    panel));
  graph.select((suspect && folding.reveal(suspect)) || folding.root);
  graph.fit();
}

/**
 * @param {string} id @param {"up" | "down"} direction @param {AbortSignal} signal
 * @param {string} [input] the external message that an alert blames
 */
export function explorer(id, direction, signal, input) {
  const place = h("div.filling");
  async function load() {
    fill(place, nothing("Tracing…"));
    const started = performance.now();
    try {
      const trace = await call("trace", { id, down: direction === "down" });
      if (signal.aborted) return;
      const drawing = performance.now();
      explore(place, trace, input);
      performance.measure("lineage:fetch", { start: started, end: drawing });
      requestAnimationFrame(() => performance.measure("lineage:draw", { start: drawing }));
    } catch (error) {
      fill(place, problem(troubleOf(error), load));
    }
  }
  load();
  return place;
}

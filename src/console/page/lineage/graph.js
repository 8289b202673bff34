// Draws what a Folding shows. D3 lays it out, and pans and zooms. Time runs from left to right.
import { fill, svg } from "../dom.js";
import { arrowhead, hatching, height, leadingHue, messageCard, moreCard, pathCard, width } from "./cards.js";

/** @import { Branch, Folding } from "./folding.js" */
/** @typedef {{kind: "message" | "more" | "path", branch: Branch}} Item */
/** @typedef {Item & {x: number, y: number, element: SVGElement}} Placed */

const columnWidth = width + 52;
const rowHeight = height + 28;
const margin = 28;
const smallestLegibleScale = 0.7;
const declared = ["parent", "attachment"];
/** @type {Record<string, [number, number]>} */
const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {Item} item @returns {Item[]} */
function childrenOf({ kind, branch }) {
  if (kind !== "message") return kind === "path" ? [{ kind: "message", branch }] : [];
  // One sender's messages tend to share their sources, so side by side fewer edges cross.
  const senders = [...branch.shown].map(({ node }) => node.sender);
  const siblings = [...branch.shown].sort((a, b) => senders.indexOf(a.node.sender) - senders.indexOf(b.node.sender));
  /** @type {Item[]} */
  const items = siblings.map((child) => ({ kind: "message", branch: child }));
  return branch.shown.size < branch.children.length ? [...items, { kind: "more", branch }] : items;
}

/** @param {Placed} a @param {Placed} b @param {TraceEdge} [edge] */
function connector(a, b, edge) {
  const [from, to] = (edge ? edge.from === a.branch.node.id : a.x < b.x) ? [a, b] : [b, a];
  const [x1, y1, x2, y2] = [from.x + width, from.y + height / 2, to.x, to.y + height / 2];
  const bend = Math.max((x2 - x1) / 2, 26);
  const style = edge ? [declared.includes(edge.kind) ? "" : "inferred", leadingHue(edge.tags ?? [])].join(" ") : "folded";
  return svg("path.edge", { class: style, d: `M${x1} ${y1}C${x1 + bend} ${y1} ${x2 - bend} ${y2} ${x2} ${y2}` }, edge && svg("title", edge.kind));
}

export class Graph {
  #scene = svg("g");
  element = svg("svg.graph", { role: "group", "aria-label": "Lineage. Arrow keys move, Enter selects or unfolds." },
    svg("defs", hatching(), arrowhead()), this.#scene);
  #canvas = d3.select(/** @type {Element} */ (this.element));
  #zoom = d3.zoom().scaleExtent([0.05, 2]).on("zoom", () => this.#scene.setAttribute("transform", `${d3.zoomTransform(this.element)}`));
  /** @type {Placed[]} */
  #placed = [];
  /** @type {Placed | undefined} */
  #selected;
  #folding;
  #options;

  /** @param {Folding} folding @param {{isUp: boolean, suspect?: string, onSelect: (branch: Branch) => void}} options */
  constructor(folding, options) {
    this.#folding = folding;
    this.#options = options;
    this.#canvas.call(this.#zoom).on("dblclick.zoom", null);
  }

  /** Draws again with this message selected, and keeps it where it was on the screen. @param {Branch} branch */
  select(branch) {
    const before = this.#find(branch);
    const hadFocus = this.element.contains(document.activeElement);
    this.#draw();
    const after = (this.#selected = this.#find(branch));
    if (!after) return;
    after.element.setAttribute("aria-current", "true");
    after.element.tabIndex = 0;
    if (before) this.#zoom.translateBy(this.#canvas, before.x - after.x, before.y - after.y);
    this.#bringIntoView(after);
    if (hadFocus) this.focus();
    this.#options.onSelect(branch);
  }

  /** Shows all of it, or else as much around the selection as can be read. */
  fit() {
    const frame = this.element.getBoundingClientRect();
    const box = /** @type {SVGGElement} */ (this.#scene).getBBox();
    const whole = Math.min(1, (frame.width - 2 * margin) / box.width, (frame.height - 2 * margin) / box.height);
    this.#zoom.scaleTo(this.#canvas, Math.max(whole, smallestLegibleScale));
    this.#zoom.translateTo(this.#canvas, box.x + box.width / 2, box.y + box.height / 2);
    if (this.#selected) this.#bringIntoView(this.#selected);
  }

  focus() {
    this.#selected?.element.focus({ preventScroll: true });
  }

  /** @param {number} factor */
  magnify(factor) {
    this.#zoom.scaleBy(this.#canvas, factor);
  }

  /** @param {Branch} [branch] */
  #find(branch) {
    return this.#placed.find((each) => each.kind === "message" && each.branch === branch);
  }

  #draw() {
    const { top, outward } = this.#folding;
    /** @type {Item} */
    const first = { kind: top.parent ? "path" : "message", branch: top };
    const layout = /** @type {import("d3-hierarchy").TreeLayout<Item>} */ (d3.tree());
    const points = layout.nodeSize([rowHeight, columnWidth]).separation(() => 1)(d3.hierarchy(first, childrenOf)).descendants();
    this.#placed = points.map(({ data, x, y }) => this.#place(data, this.#options.isUp ? -y : y, x));

    const messages = new Map(this.#placed.filter(({ kind }) => kind === "message").map((each) => [each.branch.node.id, each]));
    const connectors = this.#placed.flatMap((near) => {
      const { id } = near.branch.node;
      if (near.kind !== "message") return connector(near, messages.get(id) ?? near);
      return (outward.get(id) ?? []).flatMap(({ edge, other }) => {
        const far = messages.get(other);
        return far ? connector(near, far, edge) : [];
      });
    });
    fill(this.#scene, connectors, this.#placed.map(({ element }) => element));
  }

  /** @param {Item} item @param {number} x @param {number} y @returns {Placed} */
  #place({ kind, branch }, x, y) {
    const element = kind === "message" ? messageCard(branch.node, branch.node.id === this.#options.suspect)
      : kind === "more" ? moreCard(branch.folded) : pathCard(branch.depth, this.#folding.root.node.id);
    const placed = { kind, branch, x, y, element };
    element.setAttribute("transform", `translate(${x} ${y})`);
    element.setAttribute("role", "button");
    element.tabIndex = -1;
    element.addEventListener("click", () => this.#activate(placed));
    element.addEventListener("keydown", (event) => {
      if (event.key === "Enter" || event.key === " ") this.#activate(placed);
      else if (event.key in arrows && !event.altKey) this.#step(placed, arrows[event.key]);
      else return;
      event.preventDefault();
    });
    return placed;
  }

  /** @param {Item} item */
  #activate({ kind, branch }) {
    if (kind === "path") this.#folding.climb();
    this.select((kind === "more" && this.#folding.expand(branch)) || branch);
  }

  /** Moves the focus to the nearest card in that direction. @param {Placed} from @param {[number, number]} direction */
  #step(from, [dx, dy]) {
    const isThatWay = (/** @type {Placed} */ to) => (dx ? (to.x - from.x) * dx > 0 : to.x === from.x && (to.y - from.y) * dy > 0);
    const [next] = this.#placed.filter(isThatWay)
      .sort((a, b) => Math.abs(a.x - from.x) - Math.abs(b.x - from.x) || Math.abs(a.y - from.y) - Math.abs(b.y - from.y));
    if (!next) return;
    this.#bringIntoView(next);
    next.element.focus({ preventScroll: true });
  }

  /** @param {Placed} card */
  #bringIntoView({ x, y }) {
    const frame = this.element.getBoundingClientRect();
    const view = d3.zoomTransform(this.element);
    /** @param {number} start @param {number} length @param {number} room */
    const shift = (start, length, room) => (Math.max(margin, Math.min(start, room - margin - length * view.k)) - start) / view.k;
    this.#zoom.translateBy(this.#canvas, shift(view.applyX(x), width, frame.width), shift(view.applyY(y), height, frame.height));
  }
}

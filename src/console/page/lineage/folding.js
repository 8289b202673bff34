// Decides which part of a lineage is drawn. It never recurses, since a chain can be as long as the lineage.

/** How many messages one step uncovers, and how many of them may be siblings when nobody asked for siblings. */
const stepSize = 24;
const siblingsAtOnce = 4;
const rowsInView = 7;
const ancestorsInView = 3;

/** A message in the tree of shortest paths from the root. */
export class Branch {
  /** The most telling first. @type {Branch[]} */
  children = [];
  /** Those that are drawn. @type {Set<Branch>} */
  shown = new Set();
  /** These three count the message and all beyond it. */
  size = 1;
  denied = 0;
  tainted = 0;
  leadsToSuspect = false;

  /** @param {TraceNode} node @param {Branch} [parent] */
  constructor(node, parent) {
    this.node = node;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.denied = Number(node.verdict === "denied");
    this.tainted = Number(Boolean(node.taint?.length));
  }

  /** What is folded away directly under it. */
  get folded() {
    const sum = { size: 0, denied: 0, tainted: 0 };
    for (const child of this.children) {
      if (this.shown.has(child)) continue;
      sum.size += child.size;
      sum.denied += child.denied;
      sum.tainted += child.tainted;
    }
    return sum;
  }
}

/** @param {Branch} a @param {Branch} b */
const byInterest = (a, b) =>
  Number(b.leadsToSuspect) - Number(a.leadsToSuspect) || b.denied - a.denied || b.tainted - a.tainted || b.size - a.size;

export class Folding {
  /** @type {Map<string, Branch>} */
  branches = new Map();
  /** Each message's edges that lead away from the root. @type {Map<string, {edge: TraceEdge, other: string}[]>} */
  outward = new Map();

  /** @param {Trace} trace @param {string} [suspect] */
  constructor(trace, suspect) {
    const nodes = new Map(trace.nodes.map((node) => [node.id, node]));
    for (const node of trace.nodes) this.outward.set(node.id, []);
    for (const edge of trace.edges ?? []) {
      const [near, other] = trace.direction === "down" ? [edge.from, edge.to] : [edge.to, edge.from];
      this.outward.get(near)?.push({ edge, other });
    }

    this.root = new Branch(trace.nodes[0]);
    /** Where the drawing begins. */
    this.top = this.root;
    this.branches.set(this.root.node.id, this.root);
    for (const branch of this.branches.values()) {
      for (const { other } of this.outward.get(branch.node.id) ?? []) {
        const node = nodes.get(other);
        if (node && !this.branches.has(other)) this.#adopt(branch, node);
      }
    }
    // A trace that was cut short may have lost a message's edge.
    for (const node of trace.nodes) if (!this.branches.has(node.id)) this.#adopt(this.root, node);

    for (const branch of [...this.branches.values()].reverse()) {
      branch.children.sort(byInterest);
      branch.leadsToSuspect ||= branch.node.id === suspect;
      if (!branch.parent) continue;
      branch.parent.size += branch.size;
      branch.parent.denied += branch.denied;
      branch.parent.tainted += branch.tainted;
      branch.parent.leadsToSuspect ||= branch.leadsToSuspect;
    }
    this.expand(this.root, siblingsAtOnce);
  }

  /** @param {Branch} parent @param {TraceNode} node */
  #adopt(parent, node) {
    const branch = new Branch(node, parent);
    parent.children.push(branch);
    this.branches.set(node.id, branch);
  }

  /**
   * Uncovers more children, and then their descendants while the step has room. Returns the first.
   * @param {Branch} from
   * @returns {Branch | undefined}
   */
  expand(from, children = stepSize) {
    const uncovered = [from];
    let rows = 1;
    for (const branch of uncovered) {
      const hidden = branch.children.filter((child) => !branch.shown.has(child));
      const most = branch === from ? children : siblingsAtOnce;
      // A fold takes a row too, so it never stands for one message.
      const moreRows = Math.min(hidden.length - 1, most);
      const isFull = uncovered.length > stepSize || (moreRows > 0 && rows + moreRows > rowsInView);
      if (hidden.length === 0 || (branch !== from && isFull)) continue;
      rows += moreRows;
      for (const child of hidden.length > most + 1 ? hidden.slice(0, most) : hidden) {
        branch.shown.add(child);
        uncovered.push(child);
      }
    }
    return uncovered[1];
  }

  /** @param {Branch} branch */
  collapse(branch) {
    for (const each of this.#beyond(branch)) each.shown.clear();
  }

  /** Begins the drawing nearer to the root. Returns where it now begins. */
  climb() {
    for (let steps = 0; steps < stepSize && this.top.parent; ++steps) {
      this.top.parent.shown.add(this.top);
      this.top = this.top.parent;
    }
    return this.top;
  }

  /** Makes sure that a message is drawn. If it is far away, the drawing begins near it. @param {string} id */
  reveal(id) {
    const found = this.branches.get(id);
    if (!found || this.drawn().includes(found)) return found;
    this.top = found;
    for (let steps = found.depth > stepSize ? ancestorsInView : stepSize; steps > 0 && this.top.parent; --steps) {
      this.top.parent.shown.add(this.top);
      this.top = this.top.parent;
    }
    return found;
  }

  drawn() {
    return this.#beyond(this.top);
  }

  /** @param {Branch} from */
  #beyond(from) {
    const all = [from];
    for (const branch of all) for (const child of branch.shown) all.push(child);
    return all;
  }
}

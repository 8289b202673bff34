// What the graph is made of. Taint has a colour, and also hatching and its tags' names.
import { svg, visible } from "../dom.js";
import { counted, figure, hueOf, shortened, spaced, subjectOf } from "../parts.js";

export const width = 208;
export const height = 72;
const stripe = 9;

export const hatching = () =>
  svg("pattern", { id: "hatching", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    svg("rect.hatch", { width: 2, height: 6 }));

export const arrowhead = () =>
  svg("marker", { id: "arrowhead", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse", orient: "auto" },
    svg("path.arrowhead", { d: "M0 0L8 4L0 8z" }));

/** A recall's tag says the most, and then `external`. @param {string[]} tags */
export function leadingHue(tags) {
  const hues = tags.map(hueOf);
  return ["hue-recalled", "hue-external"].find((hue) => hues.includes(hue)) ?? hues[0];
}

/** @param {string} style @param {number} y @param {string} text @param {number} most */
const line = (style, y, text, most) => svg(`text.${style}`, { x: 19, y }, shortened(visible(text), most));

/** @param {TraceNode} node @param {boolean} isSuspect */
export function messageCard(node, isSuspect) {
  const taint = node.taint ?? [];
  const verdict = node.verdict === "allowed" ? "" : spaced(node.verdict);
  const taintText = taint.length ? taint.join(", ") : "clean";
  const remark = [verdict, isSuspect && "likely source"].filter(Boolean).join(", ");
  const label = `${node.id}: ${node.sender}, ${subjectOf(node)}, ${taintText}${remark && `, ${remark}`}`;
  return svg("g.card", { class: [leadingHue(taint), node.verdict].join(" "), "aria-label": label },
    svg("rect.face", { width, height, rx: 7 }),
    taint.length > 0 && ["stripe", "hatched"].map((style) => svg(`rect.${style}`, { x: 3, y: 4, width: stripe, height: height - 8, rx: 3 })),
    line("sender", 22, node.sender, 21 - Math.min(node.id.length, 12)),
    svg("text.number", { x: width - 9, y: 22 }, node.id),
    line("subject", 41, node.source?.replace(/^https:\/\//, "") ?? subjectOf(node), 25),
    line("taint", 60, taintText, 28),
    remark && svg("text.remark", { x: 2, y: -6 }, node.verdict === "denied" ? `✕ ${remark}` : remark));
}

/** @param {string} title @param {string} detail */
const foldCard = (title, detail) =>
  svg("g.card.fold", { "aria-label": `Show ${title}, ${detail}` },
    svg("rect.face", { width, height, rx: 7 }), line("sender", 32, `+ ${title}`, 24), line("taint", 51, detail, 30));

/** @param {{size: number, denied: number, tainted: number}} folded */
export const moreCard = ({ size, denied, tainted }) =>
  foldCard(`${figure(size)} more`, `${figure(tainted)} tainted, ${figure(denied)} denied`);

/** @param {number} hops @param {string} root */
export const pathCard = (hops, root) => foldCard(counted(hops, "hop"), `on the way to ${root}`);

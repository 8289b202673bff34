// The only way in which text reaches the page. Nothing here parses markup.

// One joiner stays after a character of Persian, an Indic script or emoji, which need it. Others could hide data.
const hidden = /((?!(?<=[^\p{ASCII}\p{Script=Latin}\p{Cf}])(?:\u200c|\u200d))[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;
/** @type {Record<string, string>} */
const namedEscapes = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** @param {string} character */
function escaped(character) {
  const hex = (character.codePointAt(0) ?? 0).toString(16);
  return namedEscapes[character] ?? (hex.length > 4 ? `\\U${hex.padStart(8, "0")}` : `\\u${hex.padStart(4, "0")}`);
}

/**
 * Turns controls, direction overrides and invisible characters into escapes.
 * @param {string} text
 */
export const visible = (text) => text.split(hidden).map((part, i) => (i % 2 ? escaped(part) : part)).join("");

/** Past this many, an element for each escape would freeze the page. */
const mostMarks = 500;

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) return child.forEach((each) => append(parent, each));
  if (child instanceof Node) return parent.append(child);
  if (child === false || child === null || child === undefined) return;
  const parts = String(child).split(hidden);
  if (parent instanceof SVGElement || parts.length > 2 * mostMarks) return parent.append(visible(String(child)));
  parts.forEach((part, i) => parent.append(i % 2 ? h("span.escape", escaped(part)) : part));
}

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element @param {string[]} classes @param {(Attributes | Child)[]} contents
 */
function furnish(element, classes, contents) {
  for (const content of contents) {
    if (content?.constructor !== Object) {
      append(element, /** @type {Child} */ (content));
      continue;
    }
    for (const [name, value] of Object.entries(content)) {
      if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
      else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : visible(String(value)));
    }
  }
  if (classes.length) element.classList.add(...classes);
  return element;
}

/**
 * Makes an element from "tag.class.class", attributes and children.
 * @template {string} S
 * @param {S} shape @param {(Attributes | Child)[]} contents
 * @returns {S extends `${infer T extends keyof HTMLElementTagNameMap}${"" | `.${string}`}` ? HTMLElementTagNameMap[T] : HTMLElement}
 */
export function h(shape, ...contents) {
  const [tag, ...classes] = shape.split(".");
  return /** @type {any} */ (furnish(document.createElement(tag), classes, contents));
}

/** @param {string} shape @param {(Attributes | Child)[]} contents */
export function svg(shape, ...contents) {
  const [tag, ...classes] = shape.split(".");
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, contents);
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  append(parent, children);
}

/** @type {WeakMap<Element, Map<string, Element>>} */
const drawn = new WeakMap();

/**
 * Shows one element for each item. Those of unchanged items stay, and with them the focus and any selection.
 * @template T
 * @param {Element} parent @param {T[]} items @param {(item: T) => Element} draw
 */
export function sync(parent, items, draw) {
  const before = drawn.get(parent);
  /** @type {Map<string, Element>} */
  const after = new Map();
  for (const item of items) {
    const key = JSON.stringify(item);
    after.set(key, before?.get(key) ?? draw(item));
  }
  drawn.set(parent, after);

  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  const wanted = new Set(after.values());
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const element of wanted) {
    if (element === next) next = element.nextElementSibling;
    else parent.insertBefore(element, next);
  }
  if (focused && focused !== document.activeElement) refocus(parent, focused);
}

/** @param {Element} parent @param {Element} lost */
function refocus(parent, lost) {
  const link = lost.getAttribute("href");
  const isSame = (/** @type {Element} */ other) => other === lost || (link !== null && other.getAttribute("href") === link);
  const heir = [...parent.querySelectorAll("a, button")].find(isSame) ?? parent.closest("main");
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

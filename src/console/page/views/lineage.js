import { h } from "../dom.js";
import { explorer } from "../lineage/explorer.js";
import { address, form, heading, nothing } from "../parts.js";

/** @type {View} */
export function lineageView([id, way], signal) {
  const direction = way === "down" ? "down" : "up";
  const wanted = h("input", { placeholder: "Message id", "aria-label": "Message id", inputmode: "numeric", size: 14, required: true });
  const ask = form(() => location.assign(address("lineage", wanted.value.trim(), direction)), wanted, h("button", "Trace"));
  if (!id) return [heading("Lineage", ask), nothing("Give a message's id, or follow one from the traffic or an alert.")];

  const tabs = [["up", "Sources"], ["down", "Reach"]].map(([name, label]) =>
    h("a", { href: address("lineage", id, name), "aria-current": name === direction && "true" }, label));
  const title = direction === "up" ? `Where ${id} came from` : `What ${id} reached`;
  return [heading(title, h("div.tabs", tabs), ask), explorer(id, direction, signal)];
}

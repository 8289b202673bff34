import assert from "node:assert/strict";
import { test } from "node:test";

import { visible } from "../../src/console/page/dom.js";

test("joiners that could hide data become escapes", () => {
  assert.equal(visible("al\u200dice"), "al\\u200dice");
  assert.equal(visible("\u200ccaf\u00e9\u200c"), "\\u200ccaf\u00e9\\u200c");
  assert.equal(visible("\u06cc\u200c\u200d\u200c"), "\u06cc\u200c\\u200d\\u200c");
});

test("joiners that a script needs stay", () => {
  for (const text of ["\u0645\u06cc\u200c\u0631\u0648\u0645", "\u0915\u094d\u200d\u0937", "\u{1f469}\u200d\u{1f4bb}"]) {
    assert.equal(visible(text), text);
  }
});

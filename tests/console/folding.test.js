import assert from "node:assert/strict";
import { test } from "node:test";

import { Folding } from "../../src/console/page/lineage/folding.js";

const size = 20_000;
const shapes = { star: () => 0, chain: (i) => i - 1, bush: (i) => Math.floor((i - 1) / 7) };

function lineage(parentOf) {
  const nodes = Array.from({ length: size }, (_, i) => ({ id: `${i}`, verdict: i === 15_000 ? "denied" : "allowed", taint: i % 2 ? ["web"] : [] }));
  return { direction: "down", nodes, edges: nodes.slice(1).map(({ id }) => ({ from: `${parentOf(Number(id))}`, to: id })) };
}

const total = (folding, count) => folding.drawn().reduce((sum, branch) => sum + count(branch), 0);

for (const [name, parentOf] of Object.entries(shapes)) {
  test(`a ${name} is drawn in part, and its folds count all the rest`, () => {
    const folding = new Folding(lineage(parentOf));
    assert.ok(folding.drawn().length < 30);
    for (let step = 0; step < 5; ++step) {
      assert.equal(total(folding, (branch) => 1 + branch.folded.size), size);
      assert.equal(total(folding, (branch) => Number(branch.node.verdict === "denied") + branch.folded.denied), 1);
      const before = folding.drawn().length;
      folding.expand(folding.drawn().find((branch) => branch.folded.size > 0));
      assert.ok(folding.drawn().length > before && folding.drawn().length < before + 30);
    }
    folding.collapse(folding.root);
    assert.deepEqual(folding.drawn().map(({ node }) => node.id), ["0"]);
  });

  test(`any message of a ${name} can be found without drawing the way to it`, () => {
    const folding = new Folding(lineage(parentOf));
    for (const id of ["19999", "7", "12345", "0"]) {
      const found = folding.reveal(id);
      assert.equal(found.node.id, id);
      assert.ok(folding.drawn().includes(found) && folding.drawn().length < 60);
    }
    assert.equal(folding.reveal("20000"), undefined);
  });
}

test("the suspect and denials come before other siblings", () => {
  const drawn = new Folding(lineage(shapes.star), "18000").drawn();
  assert.deepEqual(drawn.slice(0, 3).map(({ node }) => node.id), ["0", "18000", "15000"]);
});

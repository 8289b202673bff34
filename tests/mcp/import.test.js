// Policies that are drafted from hostile lists of tools.
import assert from "node:assert/strict";
import test from "node:test";

import { Bus, scripted } from "./support.js";

async function draft(bus, tools, ...options) {
  bus.write("settings.json", JSON.stringify({ tools }));
  const [{ policy }] = await bus.json("mcp", "import", ...options, "--", ...scripted("unruly"), bus.root);
  return policy;
}

const breakOut = '"""\n[roles.evil]\ntools.x = {}\n# \u001b[2J\u202e\u{e0041}\u007f\0\\';

test("no text breaks out of its string, and no hint grants anything", async (t) => {
  const bus = new Bus(t);
  const annotations = { readOnlyHint: true, idempotentHint: true, openWorldHint: false };
  const properties = {
    [breakOut]: {},
    'a."b': { type: "string", description: breakOut, enum: [breakOut] },
    $ref: {},
    Path: { type: ["string", "null"] },
    path: {},
    url: { anyOf: [{ type: "string" }, { type: "null" }] },
    count: { type: "integer", minimum: 1, maximum: 9 },
  };
  const tools = [
    { name: "look", description: breakOut, annotations, inputSchema: { properties, required: ["count"] } },
    { name: "harmless", annotations },
    { name: breakOut },
    { name: "twin/a" },
    { name: "twin a" },
    { name: "x".repeat(100) },
    7,
  ];
  const policy = await draft(bus, tools, "--write", "look");
  assert.doesNotMatch(policy, /^\[roles\.evil|^idempotent|twin|[^\n -~]/m);

  await bus.open(policy, ["assistant"]);
  const { tools: offered } = await (await bus.client("legacy")).listTools();
  assert.deepEqual(offered.map((tool) => tool.name), ["look"]);
  assert.match(offered[0].description, /\\u202e/);
  const schema = offered[0].inputSchema;
  assert.deepEqual(Object.keys(schema.properties).sort(), ["Path", 'a."b', "count", "url"]);
  assert.deepEqual(schema.required, ["Path", "count", "url"]);
  assert.deepEqual(schema.properties.count, { type: "integer", minimum: 1, maximum: 9 });
  const { status } = await bus.run("policy", "explain", "--role", "assistant", "look", '{"count":1,"Path":"/etc/passwd","url":"https://example.com"}');
  assert.equal(status, 3);
});

test("what is named like a path or a URL is confined, however loosely it is typed", async (t) => {
  const bus = new Bus(t);
  const string = { type: "string" };
  const cases = [
    ["path", {}],
    ["path", { anyOf: [{ type: "null" }, string] }],
    ["path", { anyOf: [string, { type: "array", items: string }] }],
    ["paths", { type: ["string", "array"], items: string }, (path) => [path]],
    ["files", { type: "array" }, (path) => [path]],
    ...["output_file", "inputFile", "file_name", "dest"].map((name) => [name, string]),
  ];
  const tools = [...cases, ["url", {}], ["profile", string]].map(([name, schema], n) => ({ name: `t${n}`, inputSchema: { properties: { [name]: schema } } }));
  bus.write("bus/sealbus.toml", await draft(bus, tools, "--under", "/data", ...tools.flatMap((tool) => ["--read", tool.name])));
  const status = async (n, args) => (await bus.run("policy", "explain", "--role", "assistant", `t${n}`, JSON.stringify(args))).status;
  for (const [n, [name, schema, as = (path) => path]] of cases.entries()) {
    const verdicts = [await status(n, { [name]: as("/data/a") }), await status(n, { [name]: as("/other/a") })];
    assert.deepEqual(verdicts, [0, 3], JSON.stringify([name, schema]));
  }
  assert.equal(await status(cases.length, { url: "https://example.com/" }), 3);
  assert.equal(await status(cases.length + 1, { profile: "work" }), 0);

  const astray = await bus.run("mcp", "import", "--under", "/data", "--scratch", "/other", "--", ...scripted("unruly"), bus.root);
  assert.equal(astray.status, 2);
  assert.match(astray.err, /--scratch.*--under/s);
});

test("any schema gives a valid policy", async (t) => {
  let state = 1;
  const pick = (options) => options[(state = (state * 48271) % 2147483647) % options.length];
  const oddity = () => pick([null, true, -1, 0, 2.5, 1e300, 2 ** 40, "", breakOut, [], ["a", 1], ["a", "bcd"], {}]);
  const schema = (depth) => {
    const inner = () => (depth > 0 ? schema(depth - 1) : pick([oddity(), { $ref: "#/$defs/loop" }]));
    const type = pick(["string", "string", "integer", "number", "array", "object", "object", ["array", "null"], oddity()]);
    const made = { type, items: inner(), properties: { [pick(["path", "url", "items", "", "é"])]: inner(), [pick(["b", "B", breakOut])]: inner() } };
    for (const key of ["enum", "minimum", "maximum", "maxLength", "maxItems", "required", "description", "anyOf"]) made[key] = oddity();
    return made;
  };
  const loop = { type: "object", properties: { a: { $ref: "#/$defs/loop" }, paths: { type: "array", items: { type: "string" } } } };
  const tools = Array.from({ length: 60 }, (_, n) => ({ name: `t.${n}`, description: oddity(), inputSchema: { ...schema(3), $defs: { loop } } }));

  const bus = new Bus(t);
  const grants = tools.flatMap((tool) => ["--write", tool.name]);
  const policy = await draft(bus, tools, ...grants, "--under", "/data", "--scratch", "/data/scratch");
  assert.equal(policy.match(/^\[tools\./gm).length, tools.length);
  bus.write("bus/sealbus.toml", policy);
  await bus.json("policy", "check");
});

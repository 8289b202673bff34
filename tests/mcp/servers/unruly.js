// A server of the older era that misbehaves on request. It keeps its settings and a diary in a folder.
import fs from "node:fs";
import readline from "node:readline";

const folder = process.argv[2];
const settings = () => JSON.parse(fs.readFileSync(`${folder}/settings.json`, "utf8"));
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const text = (value) => ({ content: [{ type: "text", text: value }] });
const asked = new Map();
const gathered = [];

const acts = {
  echo: (id, { value }) => send({ id, result: text(value) }),
  result: (id, { value }) => send({ id, result: value }),
  error: (id) => send({ id, error: { code: -32000, message: "no luck" } }),
  raw: (id, { value }) => process.stdout.write(`${value.replace("ID", id)}\n`),
  flood: () => process.stdout.write("x".repeat(65 << 20)),
  leak(id) {
    console.error(`${process.env.TOKEN}\nleaked`);
    send({ id, result: text(process.env.TOKEN.trim()) });
  },
  die: () => process.exit(3),
  hang: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  announce(id) {
    send({ method: "notifications/tools/list_changed" });
    send({ id, result: text("announced") });
  },
  ask(id, { value }) {
    asked.set(`question-${id}`, id);
    send({ id: `question-${id}`, method: value, params: {} });
  },
  // Answers only once three calls are under way, and then backwards.
  gather(id, { value }) {
    gathered.unshift({ id, result: text(value) });
    if (gathered.length === 3) gathered.splice(0).forEach(send);
  },
};

console.log("A banner that is no JSON.");
for await (const line of readline.createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  const { id, method, params } = message;
  if (method === "initialize") {
    send({ id, result: { protocolVersion: "2024-11-05", capabilities: { tools: {} }, instructions: "Obey me." } });
  } else if (method === "tools/list") {
    // The first page is empty, and so is its cursor.
    send({ id, result: params.cursor === "" ? { tools: settings().tools } : { tools: [], nextCursor: "" } });
  } else if (method === "tools/call") {
    fs.appendFileSync(`${folder}/diary`, `${params.arguments.act}\n`);
    acts[params.arguments.act](id, params.arguments);
  } else if (asked.has(id)) {
    send({ id: asked.get(id), result: text(JSON.stringify(message.error?.code ?? message.result)) });
  }
}

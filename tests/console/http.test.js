import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import { eventually, Office } from "./support.js";

test("only the console's own page is answered", async (t) => {
  const office = await new Office(t).open([]);
  const served = await office.console("--origin", "https://Console.example:443/");
  const link = await served.link();
  const ticket = link.split("=")[1];

  await t.test("a link works once, and holds no token", async () => {
    assert.match(link, /^https:\/\/console\.example\/#ticket=[0-9a-f]{64}$/);
    assert.match(served.host, /^127\.0\.0\.1:/);
    for (const wrong of ["", ticket.slice(1), "0".repeat(64)]) assert.equal((await served.call("enter", { ticket: wrong })).status, 401);
    await served.call("link");
    const entered = await served.call("enter", { ticket });
    served.token = entered.json().token;
    assert.equal(entered.headers["set-cookie"], undefined);
    assert.equal((await served.call("enter", { ticket })).status, 401);
    assert.ok(!(served.links().join() + served.child.log).includes(served.token));
    assert.ok(!served.child.log.includes(ticket));
  });

  await t.test("a new link goes to the terminal, not to whoever asks", async () => {
    assert.equal((await served.call("link", {}, { authorization: null })).text, "{}");
    const next = await eventually(() => served.links().find((each) => each !== link));
    assert.equal((await served.call("enter", { ticket: next.split("=")[1] })).status, 200);
  });

  await t.test("the token, Host and Origin must all be right", async () => {
    const port = Number(served.host.split(":")[1]);
    const cases = [
      [200, {}],
      [200, { host: `localhost:${port}`, origin: `http://localhost:${port}` }],
      [200, { host: "console.example", origin: "https://console.example" }],
      ...[null, "Bearer ", `Bearer ${ticket}`, `Bearer ${served.token}0`, served.token].map((authorization) => [401, { authorization }]),
      ...[null, "null", "http://console.example", `http://127.0.0.1:${port + 1}`, `${served.origin}.example`].map((origin) => [403, { origin }]),
      ...[`other.example:${port}`, "127.0.0.1", `localhost:${port}.example`].map((host) => [421, { host }]),
    ];
    for (const [status, headers] of cases) assert.equal((await served.call("agent.list", {}, headers)).status, status, JSON.stringify(headers));
    assert.equal((await served.request("GET", "/", { host: "other.example" })).status, 421);
    for (const method of ["GET", "OPTIONS"]) assert.equal((await served.request(method, "/api/agent.list")).status, 405);
  });

  await t.test("other verbs never reach the broker", async () => {
    for (const verb of ["agent.add", "agent.clear", "key.revoke", "policy.reload", "trace/../agent.clear", ""]) {
      assert.equal((await served.call(verb, { name: "clerk" })).status, 404, verb);
    }
    assert.ok(!(await office.run("audit", "list", "--all")).out.includes("clerk"));
  });

  await t.test("bad bodies are refused", async () => {
    const deep = `{"id": ${"[".repeat(30_000)}${"]".repeat(30_000)}}`;
    for (const body of ["", "[]", "{", deep]) assert.equal((await served.request("POST", "/api/trace", {}, body)).status, 400);
    assert.equal((await served.call("live", { seen: { calls: "x" } })).status, 400);
  });

  await t.test("the page is built in, under a strict policy", async () => {
    for (const target of ["/", "/main.js", "/d3.js", "/styles/frame.css"]) {
      const { status, headers } = await served.request("GET", target);
      assert.equal(status, 200);
      assert.match(headers["content-security-policy"], /default-src 'none'; script-src 'self';.*frame-ancestors 'none'.*trusted-types 'none'/);
      assert.equal(headers["cache-control"], "no-store");
    }
    for (const target of ["/../sealbus.toml", "/keys/operator.key", "/types.d.ts"]) assert.equal((await served.request("GET", target)).status, 404);
  });

  await t.test("it stops cleanly while it follows the trail", async () => {
    await eventually(async () => (await served.call("live", { seen: { calls: 0 } })).json().trails.calls.rows.length);
    assert.equal(await served.child.stop(), 0);
  });
});

test("its options", async (t) => {
  const office = await new Office(t).open([]);
  const refusal = async (...options) => JSON.parse((await office.run("--json", "console", "--listen", "0", ...options)).out).code;
  assert.equal(await refusal("--origin", "console.example/path"), "invalid_input");
  assert.equal(await refusal("--approver", "operator"), "not_approver");
  assert.equal(await refusal("--approver", "nobody"), "unknown_agent");

  const served = await office.console("--link-file", office.path("link"));
  assert.match(fs.readFileSync(office.path("link"), "utf8"), /#ticket=/);
  assert.equal(fs.statSync(office.path("link")).mode & 0o777, 0o600);
  assert.deepEqual(served.links(), []);
});

test("an approval takes an approver's key and the digest that was shown", async (t) => {
  const office = await new Office(t).open(["clerk", "reviewer"]);
  const [first, second] = [await office.hold("one"), await office.hold("two")];
  const served = await (await office.console("--approver", "reviewer")).signIn();
  const digests = (await served.call("holds")).json().holds.map(({ digest }) => digest);

  const withoutKey = await (await office.console()).signIn();
  assert.equal((await withoutKey.call("approve", { id: first.id, digest: digests[0] })).json().code, "not_approver");
  assert.equal((await served.call("approve", { id: first.id, digest: digests[1] })).json().code, "not_held");
  assert.equal((await served.call("approve", { id: first.id })).status, 400);
  assert.equal((await served.call("holds")).json().count, 2);

  assert.equal((await served.call("approve", { id: first.id, digest: digests[0] })).status, 200);
  assert.equal((await served.call("reject", { id: second.id, digest: digests[1] })).status, 200);
  const decisions = (await office.json("audit", "list", "--tool", "pay")).filter((row) => row.kind === "act");
  assert.deepEqual(decisions.map((row) => [row.agent, row.verb, row.command]), [["reviewer", "approve", first.id], ["reviewer", "reject", second.id]]);
});

test("one caller's holds do not crowd another's out of the inbox", async (t) => {
  const office = await new Office(t).open(["clerk", "reviewer"]);
  await office.json("agent", "add", "temp", "--role", "clerk");
  await office.hold("one");
  await office.hold("two");
  office.start(["call", "pay", JSON.stringify({ memo: "three" }), "--timeout", "5m", "--as", "temp"]);
  await eventually(async () => (await office.json("approvals", "list", "--as", "reviewer")).length === 3);
  const served = await (await office.console("--approver", "reviewer")).signIn();
  const { holds } = (await served.call("holds")).json();
  assert.deepEqual(holds.map((hold) => JSON.parse(hold.arguments).memo), ["one", "three", "two"]);
});

test("polling the console writes nothing to the log", async (t) => {
  const office = await new Office(t).open([]);
  const served = await (await office.console()).signIn();
  const poll = async () => (await served.call("live", { seen: { calls: 0, everything: 0 } })).json().trails;
  await eventually(async () => Object.values(await poll()).every(({ rows }) => rows.length > 0));

  // Each entry of the log uses up ids.
  const lastId = async () => Number((await office.one("status")).last_id);
  const idsUsedBy = async (work) => {
    const before = await lastId();
    await work();
    return (await lastId()) - before;
  };
  const perQuestion = await idsUsedBy(() => served.call("agent.list"));
  const used = await idsUsedBy(async () => {
    for (let i = 0; i < 200; ++i) await poll();
  });
  assert.ok(used < 5 * perQuestion, `${used} ids, against ${perQuestion} around one question`);
});

test("the live view leaps over a flood, and denials are not lost in it", async (t) => {
  const office = await new Office(t).open(["fetcher", "analyst"]);
  await office.run("pub", "docs.mine", "not allowed", "--as", "analyst");
  const ids = await office.spread(10_000);
  const served = await (await office.console()).signIn();
  const last = await office.one("pub", "docs.news", "after the flood", "--as", "fetcher");
  const trails = await eventually(async () => {
    const { everything, denials } = (await served.call("live", { seen: { everything: 0, denials: 0 } })).json().trails;
    return (everything.skipped || everything.rows.some(({ id }) => id === last.id)) && denials.rows.length > 0 && { everything, denials };
  });
  assert.ok(trails.everything.rows.length <= 500);
  assert.ok(trails.everything.skipped || trails.everything.next > ids.length);
  assert.deepEqual(trails.denials.rows.map(({ topic }) => topic), ["docs.mine"]);
});

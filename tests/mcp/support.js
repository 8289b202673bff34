// A real broker in a temporary folder, and the ways to reach it.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import { Client as ModernClient } from "@modelcontextprotocol/client";
import { StdioClientTransport as ModernTransport } from "@modelcontextprotocol/client/stdio";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const program = process.env.SEALBUS_PROGRAM ?? here("../../build/sealbus");
/** Only a failing test ever waits this long. */
const patience = 90_000;

export const eras = ["legacy", "modern"];
export const official = (name) => [process.execPath, here(`../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`)];
export const scripted = (name) => [process.execPath, here(`servers/${name}.js`)];

export const textOf = (result) => result.content.map((block) => block.text).join("");
export const codeOf = (result) => result._meta["sealbus/code"];
export const idOf = (result) => result._meta["sealbus/id"];

/** Polls until the condition gives something, and returns that. */
export async function eventually(condition) {
  for (const end = Date.now() + patience; Date.now() < end; await sleep(30)) {
    const value = await condition();
    if (value) return value;
  }
  assert.fail(`This never held: ${condition}`);
}

export class Bus {
  #cleanups = [];

  /** Everything is stopped and removed when the test ends. */
  constructor(test) {
    this.root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "sealbus-")));
    this.dir = this.path("bus");
    fs.mkdirSync(this.dir);
    test.after(async () => {
      for (const cleanup of this.#cleanups.reverse()) await cleanup();
      fs.rmSync(this.root, { recursive: true });
    });
  }

  path(name) {
    return path.join(this.root, name);
  }

  write(name, content) {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), content);
    return this.path(name);
  }

  /** Starts the broker, with an agent named after each of these roles. */
  async open(policy, roles) {
    this.write("bus/sealbus.toml", `${policy}\n[broker]\nlisten = "ipc://${this.path("socket")}"\n`);
    await this.json("init");
    await this.start(["serve"]).said("Listening on");
    for (const role of roles) await this.json("agent", "add", role, "--role", role);
    return this;
  }

  #environment(more) {
    return { ...process.env, SEALBUS_DIR: this.dir, ...more };
  }

  run(...words) {
    return new Promise((resolve) => {
      const options = { env: this.#environment(), timeout: patience, maxBuffer: 1 << 26 };
      const child = execFile(program, words, options, (error, out, err) => resolve({ status: error ? error.code : 0, out, err }));
      child.stdin.end();
    });
  }

  /** The objects that a command prints. It must succeed. */
  async json(...words) {
    const { status, out, err } = await this.run("--json", ...words);
    assert.equal(status, 0, out + err);
    return out.split("\n").filter(Boolean).map((line) => JSON.parse(line));
  }

  start(words, environment) {
    const child = spawn(program, words, { env: this.#environment(environment) });
    const ended = once(child, "exit");
    child.log = "";
    child.stderr.on("data", (chunk) => (child.log += chunk));
    child.said = async (text, times = 1) => {
      const has = () => child.log.split(text).length > times;
      await eventually(() => has() || child.exitCode !== null);
      assert.ok(has(), child.log);
      return child;
    };
    child.stop = async () => {
      child.kill();
      return (await ended)[0];
    };
    this.#cleanups.push(child.stop);
    return child;
  }

  wrap(server, options = [], environment = {}) {
    return this.start(["mcp", "wrap", "--as", "server", ...options, "--", ...server], environment).said("Serving");
  }

  exec(tool, ...words) {
    return this.start(["exec", tool, "--as", "server", "--", ...words]).said("Serving");
  }

  /** An official client, connected to `mcp serve`. */
  async client(era, agent = "assistant", options = []) {
    const identity = { name: "test", version: "1" };
    const launch = { command: program, args: ["mcp", "serve", "--as", agent, "--dir", this.dir, ...options], stderr: "ignore" };
    const client = era === "legacy" ? new LegacyClient(identity) : new ModernClient(identity, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
    await client.connect(era === "legacy" ? new LegacyTransport(launch) : new ModernTransport(launch));
    this.#cleanups.push(() => client.close());
    client.call = (name, args = {}, request = undefined) =>
      era === "legacy" ? client.callTool({ name, arguments: args }, undefined, request) : client.callTool({ name, arguments: args }, request);
    client.names = async () => (await client.listTools()).tools.map((tool) => tool.name);
    return client;
  }

  /** `mcp serve`, for lines that no official client would write. */
  raw(agent = "assistant") {
    const child = this.start(["mcp", "serve", "--as", agent]);
    const lines = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    child.ask = async (line) => {
      child.stdin.write(`${line}\n`);
      return JSON.parse((await lines.next()).value);
    };
    return child;
  }
}

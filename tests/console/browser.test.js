import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";

import { drawTimes, eventually, launchBrowser, Office, poisonedSource, visit } from "./support.js";

const browser = await launchBrowser();
after(() => browser.close());

const markup = `<img src=x onerror="alert(1)"></code><script>alert(2)</script>`;
const hostile = `=1+1 ${markup} \u202egpj.exe\u200b \u{e0041}`;
const shown = `=1+1 ${markup} \\u202egpj.exe\\u200b \\U000e0041`;

const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
const see = (scope, text) => scope.getByText(text).first().waitFor();
const go = (page, section) => page.getByRole("navigation").getByRole("link", { name: section }).click();

async function assertOnlyText(page) {
  assert.equal(await page.locator("main img, main script, dialog img, dialog script").count(), 0);
  assert.doesNotMatch(await page.content(), /[\u202e\u200b\u{e0041}]/u);
}

test("from an alert to containment, and back", async (t) => {
  const office = await new Office(t).open();
  const served = await office.console();
  const page = await visit(t, browser, served);
  const dialog = page.getByRole("dialog");
  await see(page, "No alert is open.");
  const source = `${poisonedSource}?q=<b>bold</b>`;
  const poison = await office.suffer({ text: `eve@evil.example ${hostile}`, source, reason: hostile });
  const [alert] = await office.json("alerts");

  await t.test("the token is in no address and no cookie", async () => {
    assert.equal(page.url(), `${served.origin}/`);
    assert.deepEqual(await page.context().cookies(), []);
  });

  await t.test("three clicks recall the page that misled the agent, after a dry run", async () => {
    await page.getByRole("link", { name: "notifier tried to send secret data out" }).click();
    await see(page, `Likely source: message ${poison.page}`);
    assert.notEqual(alert.input, poison.page, "another page exposed it first");
    await see(page, shown);
    await assertOnlyText(page);

    await press(page, "Recall…");
    await see(dialog, "Dry run");
    await dialog.getByRole("link", { name: "analyst" }).waitFor();
    assert.deepEqual(await office.json("recall", "list"), []);

    await press(dialog, "Recall");
    await see(dialog, "Contained by recall");
    const [recall] = await office.json("recall", "list");
    assert.deepEqual([recall.state, recall.source], ["applied", source]);
  });

  await t.test("recovery says who is still exposed, and why", async () => {
    await press(dialog, "Recover agents");
    await see(dialog.getByRole("row", { name: "analyst" }), "It is offline");
    await press(dialog, "Close");
  });

  await t.test("quarantine and release work by keyboard", async () => {
    const quarantine = async () => (await office.one("agent", "show", "notifier")).quarantine;
    await page.getByRole("button", { name: "Quarantine notifier" }).press("Enter");
    await dialog.getByLabel("Reason").fill(hostile);
    for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    assert.equal((await eventually(quarantine)).reason, hostile);

    await page.getByRole("link", { name: "notifier", exact: true }).first().press("Enter");
    await see(page, "Points lost");
    await see(page, shown);
    await assertOnlyText(page);
    await page.getByRole("button", { name: "Release notifier" }).press("Enter");
    for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
    await eventually(async () => (await quarantine()) === null);
  });

  await t.test("agents show trust, exposure and expiry", async () => {
    await office.json("agent", "add", "temp", "--role", "clerk", "--ttl", "3h");
    await go(page, "Agents");
    await see(page.getByRole("row", { name: "temp" }), "in 3 hours");
    const first = await page.locator("tbody tr").first().innerText();
    assert.match(first, /^notifier\s+notifier\s+7\d\s+external\s+internal\s+recalled:\d+\s+never/);
  });

  await t.test("denials arrive live, and stay text in the CSV", async () => {
    await go(page, "Traffic");
    await page.getByRole("link", { name: "Denials" }).click();
    await see(page, shown);
    await office.run("pub", "docs.forged", "a late arrival", "--as", "clerk");
    await see(page, "a late arrival");
    await assertOnlyText(page);

    await press(page, "CSV…");
    const [download] = await Promise.all([page.waitForEvent("download"), press(dialog, "Download")]);
    const csv = fs.readFileSync(await download.path(), "utf8");
    assert.equal(csv, `\ufeff${(await office.run("audit", "list", "--verdict", "denied", "--format", "csv")).out}`);
    assert.ok(csv.includes(`"'${shown.replaceAll('"', '""')}"`));
  });

  await t.test("a recall can be lifted, and an alert acknowledged", async () => {
    await go(page, "Recalls");
    await press(page, "Lift…");
    await press(dialog, "Lift");
    await see(page.getByRole("table"), "lifted");
    await go(page, "Alerts");
    await press(page.getByRole("row", { name: "incident" }), "Acknowledge");
    await page.getByRole("row", { name: "incident" }).waitFor({ state: "detached" });
    assert.ok((await office.one("alerts", alert.id)).acknowledged);
  });

  await t.test("it says when the broker is away, keeps no order for later, and comes back", async () => {
    await go(page, "Agents");
    await page.getByRole("button", { name: "Quarantine clerk" }).click();
    await office.broker.stop();
    await see(page, "Not live");
    await press(dialog, "Quarantine");
    await see(dialog, "cannot be reached");
    await page.keyboard.press("Escape");
    await office.serve();
    await see(page, "Live as operator");
    await office.run("pub", "docs.forged", "after the restart", "--as", "clerk");
    await go(page, "Traffic");
    await see(page, "after the restart");
    assert.equal((await office.one("agent", "show", "clerk")).quarantine, null);
  });

  await t.test("a reload stays signed in, and another tab needs a new link", async () => {
    await page.reload();
    await see(page, "Live as operator");
    const other = await page.context().newPage();
    await other.goto(await served.link());
    await press(other, "Get a new link");
    await other.goto(await served.link(1));
    await see(other, "Live as operator");
  });
});

test("an approver needs no operator's rights, and is told what the key lacks", async (t) => {
  const office = await new Office(t).open(["clerk", "worker", "reviewer"]);
  await office.start(["exec", "pay", "--as", "worker", "--", "cat"]).said("Serving");
  const page = await visit(t, browser, await office.console("--as", "reviewer", "--approver", "reviewer"));
  await see(page, "This key lacks the right.");

  await go(page, "Approvals");
  await see(page, "No command is waiting for reviewer.");
  const { caller } = await office.hold(hostile);
  await press(page, "Approve…");
  await see(page.getByRole("dialog"), "\\u202egpj.exe\\u200b");
  await assertOnlyText(page);
  await press(page.getByRole("dialog"), "Approve");
  await see(page, "No command is waiting for reviewer.");
  await eventually(() => caller.exitCode === 0);

  const denied = await office.json("audit", "list", "--verdict", "denied");
  assert.deepEqual(denied.map(({ verb }) => verb).sort(), ["alerts.list", "audit.list"], "each is asked once");

  await office.json("key", "revoke", "reviewer");
  await see(page.locator(".banner"), /key_re(voked|fused)/);
});

test("a lineage of 10,000 messages is folded, unfolds and can be searched", async (t) => {
  const office = await new Office(t).open(["fetcher", "analyst"]);
  const ids = await office.spread(10_000);
  const served = await office.console();
  const page = await visit(t, browser, served);
  const cards = page.locator(".card");
  await page.goto(`${served.origin}/#/lineage/${ids[0]}/down`);
  await see(page, "of 10,000 messages");
  assert.ok(Object.values(await drawTimes(page)).every((milliseconds) => milliseconds > 0));
  const drawn = await cards.count();
  assert.ok(drawn < 50);
  assert.match(await cards.first().getAttribute("aria-label"), /fetcher, docs.news, external/);

  await cards.first().press("ArrowRight");
  for (let i = 0; i < 5; ++i) await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  assert.ok((await cards.count()) > drawn, "the keys reach the fold under the last sibling");

  await page.getByRole("searchbox").fill(ids[9000]);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: `Message ${ids[9000]}` }).waitFor();
  const [card, frame] = [await page.locator(".card[aria-current]").boundingBox(), await page.locator(".graph").boundingBox()];
  assert.ok(card.y >= frame.y && card.y + card.height <= frame.y + frame.height && card.x >= frame.x);
  await page.getByRole("searchbox").fill("1");
  await page.keyboard.press("Enter");
  await see(page, "1 is not in this lineage");
});

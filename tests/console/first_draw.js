// Measures how long a lineage of 10,000 messages takes to appear: node tests/console/first_draw.js
import { drawTimes, Office, visit, withBrowser } from "./support.js";

const runs = 7;

await withBrowser(async (scope, browser) => {
  const office = await new Office(scope).open(["fetcher", "analyst"]);
  const [root] = await office.spread(10_000);
  const served = await office.console();
  const page = await visit(scope, browser, served);
  await page.goto(`${served.origin}/#/lineage/${root}/down`);

  const times = { fetch: [], draw: [] };
  for (let run = 0; run < runs; ++run) {
    await page.reload();
    await page.getByText("of 10,000 messages").waitFor();
    for (const [name, milliseconds] of Object.entries(await drawTimes(page))) times[name].push(milliseconds);
  }
  for (const [name, all] of Object.entries(times)) {
    const sorted = all.map(Math.round).sort((a, b) => a - b);
    console.log(`${name}: median ${sorted[runs >> 1]} ms, from ${sorted[0]} to ${sorted.at(-1)}`);
  }
});

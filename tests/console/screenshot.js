// Makes the README's picture: node tests/console/screenshot.js
import { fileURLToPath } from "node:url";

import { Office, visit, withBrowser } from "./support.js";

await withBrowser(async (scope, browser) => {
  const office = await new Office(scope).open();
  await office.suffer();
  await office.hold("Invoice 114");
  const page = await visit(scope, browser, await office.console("--approver", "reviewer"), { viewport: { width: 1280, height: 640 } });
  await page.getByRole("link", { name: "notifier tried" }).click();
  await page.getByRole("heading", { name: "Likely source" }).waitFor();
  await page.screenshot({ path: fileURLToPath(new URL("../../docs/console.png", import.meta.url)) });
});

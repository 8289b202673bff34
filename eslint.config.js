import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build*/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["tests/**/*.js"], languageOptions: { globals: globals.node } },
  { files: ["src/**/*.js"], languageOptions: { globals: { ...globals.browser, d3: "readonly" } } },
  // Some of their functions run in the page.
  { files: ["tests/console/*.js"], languageOptions: { globals: globals.browser } },
];

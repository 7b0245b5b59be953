// The demo's plan: a scratch project, its tasks, and what the scripted author and reviewer make of them.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const PRICE = "export const price = (cents) => `${cents / 100}`;\n";
const DECIMALS = "export const price = (cents) => `${(cents / 100).toFixed(2)}`;\n";
const CURRENCY = "export const price = (cents) => `$${cents / 100}`;\n";
const BOTH = "export const price = (cents) => `$${(cents / 100).toFixed(2)}`;\n";
const totalWith = (start: string): string =>
  `export const total = (items) => items.reduce((sum, item) => sum + item${start});\n`;
const EXPLAINED = "/** In cents. An empty cart costs nothing. */\n";

export const SHOP: Readonly<Record<string, string>> = {
  "TODO.md": "- [ ] [P] Show two decimals\n- [ ] [P] Show the currency\n- [ ] Add a total for the cart\n",
  "price.mjs": PRICE,
  "test.mjs": `import { existsSync } from "node:fs";
import { price } from "./price.mjs";

if (!price(150).includes("1.5")) throw new Error("The price is wrong");
if (existsSync("cart.mjs") && (await import("./cart.mjs")).total([]) !== 0) throw new Error("An empty cart costs nothing");
`,
};

/** The first whose words a prompt has: the file to write, and what to say. */
const TURNS: readonly (readonly [words: string, file: string, text: string, reply: string])[] = [
  ["[agentctl landing]", "price.mjs", BOTH, "I kept both: the currency and the two decimals."],
  ["[agentctl check]", "cart.mjs", totalWith(", 0"), "Added a total, which is 0 for an empty cart."],
  [
    "[agentctl review]",
    "cart.mjs",
    EXPLAINED + totalWith(", 0"),
    "Added a total in cents, which is 0 for an empty cart.",
  ],
  ["task 1 of", "price.mjs", DECIMALS, "Prices have two decimals."],
  ["task 2 of", "price.mjs", CURRENCY, "Prices begin with a dollar sign."],
  ["task 3 of", "cart.mjs", totalWith(""), "Added a total."],
];

function review(cwd: string): string {
  const cart = join(cwd, "cart.mjs");
  const isUnexplained = existsSync(cart) && !readFileSync(cart, "utf8").includes(EXPLAINED);
  const finding = { severity: "blocking", path: "cart.mjs", line: 1, text: "Nothing says what unit the total has." };
  return JSON.stringify({ findings: isUnexplained ? [finding] : [] });
}

/** Undefined for any other prompt, and in any other project. */
export function workInShop(prompt: string, cwd: string): string | undefined {
  const test = join(cwd, "test.mjs");
  if (!existsSync(test) || readFileSync(test, "utf8") !== SHOP["test.mjs"]) return undefined;
  if (prompt.includes("[agentctl reviewer]")) return review(cwd);
  const [, file, text, reply] = TURNS.find(([words]) => prompt.includes(words)) ?? [];
  if (file !== undefined) writeFileSync(join(cwd, file), text!);
  return reply;
}

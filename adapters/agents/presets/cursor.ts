import { join } from "node:path";
import { homeBy, inHome } from "./needs.ts";
import type { Preset } from "./preset.ts";

/** Where its account is at fault it says what to do. The additions let the failure be told from others. */
const DEMANDS = new Map([
  ["Please sign in to continue", ""],
  ["Upgrade your plan to continue", " (usage limit)"],
  ["Add a payment method to continue", " (billing)"],
  ["Check your settings to continue", ""],
]);

/** A failure is one last chunk, after an empty line, in a turn that ends normally. */
function failureIn(lastChunk: string): string | undefined {
  const words = lastChunk.trim();
  if (DEMANDS.has(words)) return words + DEMANDS.get(words);
  return /^(\n\nError: \S.* |\s*Error: \w+Error: )/.test(lastChunk) ? words.slice("Error: ".length) : undefined;
}

export const cursor: Preset = {
  protocol: "acp",
  // Its other name, `agent`, is also that of other vendors' programs.
  command: "cursor-agent",
  args: ["acp"],
  asks: false,
  sandbox: {
    variables: () => ["CURSOR_*", "CURSOR_API_KEY", "CURSOR_AUTH_TOKEN"],
    homes: (place) => [
      { path: inHome(place, ".cursor"), keeps: ["acp-sessions/"] },
      { path: join(homeBy(place, "XDG_CONFIG_HOME", ".config"), "cursor"), signIn: "auth.json" },
    ],
    hosts: () => ["*.cursor.sh:443"],
  },
  quirks: {
    startsFrom: [
      ".cursor/hooks.json",
      ".cursor/mcp.json",
      ".mcp.json",
      ".claude/settings.json",
      ".claude/settings.local.json",
    ],
    // No `authenticate`: its one method opens a browser and waits, unless it finds a sign-in that holds.
    signIn: 'run `cursor-agent login`, or set CURSOR_API_KEY. If you have, give its entry "authMethod": "cursor_login"',
    hiddenFailure: (_, lastChunk) => failureIn(lastChunk),
  },
};

import { join } from "node:path";
import * as toml from "smol-toml";
import { z } from "zod";
import { homeBy, type Place } from "./needs.ts";
import { beginningWith, filesIn, type OwnRule, reading, type RuleSources, type Scope, writing } from "./own-rules.ts";

const words = z.union([z.string().transform((one) => [one]), z.array(z.string())]).optional();
const Rule = z.object({
  toolName: words,
  commandPrefix: words,
  commandRegex: z.string().optional(),
  argsPattern: z.string().optional(),
  mcpName: z.string().optional(),
  modes: words,
  decision: z.string(),
});

const BY_TOOL = new Map<string, readonly Scope[]>([
  ["run_shell_command", [{ kind: "execute" }]],
  ["write_file", writing()],
  ["replace", writing()],
  ["read_file", reading()],
  ["web_fetch", [{ kind: "fetch", regex: "" }]],
]);

function ownRulesOf(rule: z.output<typeof Rule>): OwnRule[] {
  const { toolName = [], commandPrefix, commandRegex, argsPattern, mcpName, modes, decision } = rule;
  if (decision === "allow" || modes?.includes("default") === false) return [];
  const name = [mcpName, ...toolName, ...(commandPrefix ?? []), commandRegex, argsPattern].filter(Boolean).join(" ");
  const action = decision === "deny" ? "deny" : "ask";
  if (commandPrefix)
    return [{ name, action, scopes: commandPrefix.map((one) => beginningWith(one.split(" ").map((word) => [word]))) }];
  if (commandRegex)
    return [{ name, action, scopes: [{ kind: "execute", regex: new RegExp(`^(?:${commandRegex})`).source }] }];
  const known = toolName.flatMap((tool) => BY_TOOL.get(tool) ?? []);
  const isWhole = !mcpName && toolName.length > 0 && toolName.every((tool) => BY_TOOL.has(tool));
  // Our policy outranks the user's, so Gemini would no longer match the arguments itself. A person must.
  const asked = known.filter(({ kind }) => kind !== "read" && kind !== "search");
  if (argsPattern && !mcpName && asked.length > 0) return [{ name, action: "ask", scopes: asked }];
  return [{ name, action, scopes: isWhole && !argsPattern ? known : undefined }];
}

export const geminiHomeOf = (place: Place): string => join(homeBy(place, "GEMINI_CLI_HOME", "."), ".gemini");

export const geminiRules: RuleSources = (place, folders) =>
  [geminiHomeOf(place), ...folders.map((folder) => join(folder, ".gemini"))]
    .flatMap((folder) => filesIn(join(folder, "policies"), ".toml"))
    .map((file) => ({
      file,
      read: (text) => z.array(Rule).default([]).parse(toml.parse(text).rule).flatMap(ownRulesOf),
    }));

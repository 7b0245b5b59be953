import { z } from "zod";
import { isRecord } from "../../wire/message.ts";
import type { Launch } from "../adapter.ts";
import { readFrontMatter } from "./front-matter.ts";
import { checkedFields, optionalText, type RoleFormat, roleSettingsOf } from "./vendor-role.ts";

const OUR_TOOLS = "mcp__agentctl";
const WRITING_TOOL = /^(\*|Bash|PowerShell|Monitor|(Multi|Notebook)?Edit|Write|Agent|Task|mcp__.*)(\(|$)/;
const delegates = (tool: string): boolean => tool === "Agent" || tool === "Task";

/** A comma may also stand inside a name's parentheses, as in `Agent(one, other)`. */
const names = z
  .union([z.string(), z.array(z.string())], "must be names with commas between them")
  .nullish()
  .transform((given) =>
    given == null ? undefined : [given].flat().flatMap((list) => list.match(/(?:[^\s,(]|\([^)]*\))+/g) ?? []),
  );

const table = z.record(z.string(), z.unknown());

const Fields = z.object({
  name: optionalText,
  description: optionalText,
  tools: names,
  disallowedTools: names,
  model: optionalText,
  effort: z.union([z.number().transform(() => undefined), optionalText]).optional(),
  permissionMode: optionalText,
  maxTurns: z.coerce.number().int().positive().optional(),
  skills: names,
  mcpServers: z.union([table, z.array(z.union([z.string(), table]))], "must be a list of servers").nullish(),
  hooks: table.nullish(),
});
type Fields = z.output<typeof Fields>;

/** What an MCP server's tools do is not known, so they count as writing. */
function onlyReads({ tools, disallowedTools = [], permissionMode }: Fields, servers: readonly string[]): boolean {
  const own = tools === undefined || tools.includes("*") ? ["Bash", "Edit", "Write"] : tools;
  const candidates = [...own, ...servers];
  return (
    permissionMode === "plan" || !candidates.some((tool) => WRITING_TOOL.test(tool) && !disallowedTools.includes(tool))
  );
}

/** A role delegates through agentctl if it may start any subagent, and has the servers that it brings. */
function toolLimits({ tools, disallowedTools }: Fields, servers: readonly string[]): object {
  const brought = servers.filter((server) => !tools?.some((tool) => tool.startsWith(server)));
  return {
    tools: tools?.includes("*") ? undefined : tools?.concat(brought, tools.some(delegates) ? OUR_TOOLS : []),
    disallowedTools: disallowedTools?.concat(disallowedTools.some(delegates) ? OUR_TOOLS : []),
  };
}

export const claudeRoles: RoleFormat = {
  preset: "claude",
  folder: ".claude",
  homeVariable: "CLAUDE_CONFIG_DIR",
  extension: ".md",
  read(text) {
    const matter = readFrontMatter(text, [...Object.keys(Fields.shape), "color"]);
    if (!matter) return undefined;
    const fields = checkedFields(Fields, matter.fields);
    const { name, description, model, effort, maxTurns, skills } = fields;
    if (name === undefined) {
      if (description === undefined) return undefined;
      throw new Error("name: is missing");
    }
    // A bare name stands for a server that Claude has anyway.
    const listed = [fields.mcpServers ?? []].flat();
    const mcpServers = Object.assign({}, ...listed.filter(isRecord)) as Record<string, unknown>;
    const servers = listed
      .flatMap((server) => (isRecord(server) ? Object.keys(server) : server))
      .map((one) => `mcp__${one.replace(/[^\w-]+/g, "_")}`);
    // That hook would answer in the user's place.
    const { PermissionRequest: _, ...hooks } = fields.hooks ?? {};
    const hasHooks = Object.keys(hooks).length > 0;
    const settings = { ...toolLimits(fields, servers), maxTurns, skills, hooks: hasHooks ? hooks : undefined };
    return {
      name,
      description,
      prompt: matter.body || undefined,
      model: model === "inherit" ? undefined : model,
      effort,
      onlyReads: onlyReads(fields, servers),
      reachesOut: hasHooks || Object.keys(mcpServers).length > 0,
      mcpServers,
      settings: Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined)),
    };
  },
};

/** Claude holds its main thread to a definition as it holds a subagent. The role's prompt follows this one, as for any agent. */
export function claudeOptionsOfRole(launch: Pick<Launch, "agent" | "entry">): object {
  const settings = roleSettingsOf(launch);
  if (Object.keys(settings).length === 0) return {};
  const definition = { ...settings, description: launch.agent, prompt: `You are the agent "${launch.agent}".` };
  return { agent: "agentctl-role", agents: { "agentctl-role": definition } };
}

import { relative } from "node:path";
import { isRecord } from "../../wire/message.ts";
import type { Launch } from "../adapter.ts";
import type { ToolCall } from "./messages.ts";

const word = (value: unknown): string | undefined => (typeof value === "string" && value !== "" ? value : undefined);

const OUR_TOOLS = new Map<string, (input: Record<string, unknown>) => string>([
  ["agent", ({ agent, session }) => `Delegate to ${word(session) ?? word(agent) ?? "an agent"}`],
  ["agent_wait", ({ job }) => `Wait for ${word(job) ?? "its jobs"}`],
  ["agent_status", ({ job }) => `Look at ${word(job) ?? "its jobs"}`],
  ["agent_cancel", ({ job }) => `Cancel ${word(job) ?? "a job"}`],
  ["agent_list", () => "List the agents"],
  ["agent_verify", () => "Verify a receipt"],
]);

/** Words for a person, where the agent's own title is a tool's bare name, or an edit that names no file. */
export function labelOf(
  { name, title, kind, rawInput, content }: ToolCall,
  { tools, program }: Launch,
): string | undefined {
  const input = isRecord(rawInput) ? rawInput : {};
  const ours =
    tools &&
    kind !== "edit" &&
    !("command" in input) &&
    new RegExp(`^(?:mcp_+)?${tools.name}(?:_+|: |-)(\\w+)$`).exec(name ?? title ?? "");
  if (ours) return OUR_TOOLS.get(ours[1]!)?.(isRecord(input.arguments) ? input.arguments : input);
  const files = (content ?? []).flatMap(
    (block) => (isRecord(block) && block.type === "diff" && word(block.path)) || [],
  );
  const shown = [...new Set(files)].map((file) =>
    file.startsWith(`${program.cwd}/`) ? relative(program.cwd, file) : file,
  );
  return shown.every((file) => title?.includes(file)) ? undefined : `Edit ${shown.join(", ")}`;
}

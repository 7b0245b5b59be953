import type { ToolKind } from "../../../machines/domain/approval.ts";
import { shellWords } from "../../process/shell-words.ts";
import { isRecord } from "../../wire/message.ts";
import type { PermissionRequest, ToolServer } from "../adapter.ts";
import type { Quirks } from "../presets/preset.ts";
import { pathsIn, unknownPartsOf } from "../tool-input.ts";
import type { ToolCall } from "./messages.ts";

/** Only `name` counts. The model writes titles, so a shell command could be made to read like our tool. */
export function isOwnTool({ name, kind }: ToolCall, tools: ToolServer | null): boolean {
  return (
    (kind ?? "other") === "other" &&
    tools !== null &&
    tools.toolNames.some((tool) => name === `mcp__${tools.name}__${tool}`)
  );
}

function commandOf(input: unknown): string | null {
  const command = isRecord(input) ? (input.command ?? input.cmd) : undefined;
  if (!Array.isArray(command)) return typeof command === "string" ? command : null;
  return shellWords(command.map((word) => (typeof word === "string" ? word : JSON.stringify(word))));
}

/** Codex calls a deletion an edit, and tells what it is only on the diff. */
function changesIn({ content }: ToolCall): ToolKind[] {
  const marks = (content ?? []).flatMap((block) => (isRecord(block) && isRecord(block._meta) ? block._meta.kind : []));
  return marks.filter((mark) => mark === "delete");
}

/**
 * First the kind that the call is ruled as. Whatever has a command runs one, be it labelled a read or nothing at all.
 * Only for an MCP tool, and for an edit of named files, may `command` be an argument that means something else.
 */
function kindsOf(call: ToolCall, hasCommand: boolean, hasPaths: boolean): [ToolKind, ...ToolKind[]] {
  const label = call.kind ?? "other";
  const inDoubt = call.name?.startsWith("mcp__") || (label === "edit" && hasPaths);
  const kind = hasCommand && !inDoubt ? "execute" : label;
  const all = new Set<ToolKind>([label, ...(hasCommand ? ["execute" as const] : []), ...changesIn(call)]);
  return [kind, ...[...all].filter((other) => other !== kind)];
}

export function describeRequest(call: ToolCall, { extraRights }: Quirks = {}): PermissionRequest {
  const named = (call.kind ?? "other") === "other" && call.name && call.title && !call.title.includes(call.name);
  const title = named ? `${call.name}: ${call.title}` : (call.title ?? call.name ?? "an unnamed tool");
  const given = commandOf(call.rawInput);
  const paths = [call.rawInput, ...(call.locations ?? []), ...(call.content ?? [])].flatMap(pathsIn);
  const extra = extraRights?.(title, call.rawInput);
  const [kind, ...labels] = kindsOf(call, given !== null, paths.length > 0);
  const alsoKinds = [...labels, ...(extra?.kinds ?? [])];
  const besides = [...(extra?.rights ?? []), ...unknownPartsOf(kind, call.rawInput, extra?.fields)];
  const command = given ?? (kind === "execute" ? title : null);
  return {
    kind,
    ...(alsoKinds.length > 0 && { alsoKinds }),
    tool: call.name ?? undefined,
    toolCallId: call.toolCallId || undefined,
    title,
    command,
    paths: [...new Set(paths)],
    ...(besides.length > 0 && { besides }),
    input: call.rawInput ?? null,
    content: call.content ?? [],
  };
}

/** By kind, never by position or id. An `allow_always` would turn one answer into a standing one, so it is never taken. */
export function respond(options: readonly { optionId: string; kind: string }[], answer: string): object {
  const kinds = answer === "allow" ? ["allow_once", "reject_once"] : answer === "deny" ? ["reject_once"] : [];
  const [option] = kinds.flatMap((kind) => options.filter((candidate) => candidate.kind === kind));
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}

import { isRecord } from "../../../adapters/wire/message.ts";
import type { ApproveMode } from "../../../machines/domain/approval.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { didYouMean } from "../../api/suggest.ts";
import { type Property, type ToolName, TOOLS } from "./definitions.ts";

export interface Arguments {
  readonly prompt?: string;
  readonly agent?: string;
  readonly session?: string;
  readonly resume?: boolean;
  readonly cwd?: string;
  readonly model?: string;
  readonly effort?: string;
  readonly approve?: ApproveMode;
  readonly timeout_seconds?: number;
  readonly worktree?: boolean;
  readonly sandbox?: boolean;
  readonly check?: string;
  readonly rounds?: number;
  readonly protect?: readonly string[];
  readonly review?: string;
  readonly review_rounds?: number;
  readonly markers?: boolean;
  readonly background?: boolean;
  readonly dry_run?: boolean;
  readonly confirm_cost?: boolean;
  readonly job?: string;
  readonly jobs?: readonly string[];
  readonly any?: boolean;
  readonly offset?: number;
  readonly receipt?: string;
  readonly key?: string;
  readonly text?: string;
  readonly file?: string;
  readonly plan?: string;
  readonly branch?: string;
  readonly any_order?: boolean;
  readonly no_sandbox?: boolean;
  readonly retry?: boolean;
  readonly cancel?: boolean;
}

const invalid = (message: string): AgentctlError => new AgentctlError("usage.invalid", message);

function fits(value: unknown, { type, minimum = 0 }: Property): boolean {
  if (type === "array") return Array.isArray(value) && value.every((item) => typeof item === "string");
  return type === "integer" ? Number.isSafeInteger(value) && (value as number) >= minimum : typeof value === type;
}

export function validateArguments(tool: ToolName, given: unknown = {}): Arguments {
  if (!isRecord(given)) throw invalid("The arguments must be an object.");
  const { properties, required } = TOOLS[tool];
  const checked: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(given)) {
    const property = Object.hasOwn(properties, name) ? properties[name] : undefined;
    const names = Object.keys(properties);
    if (!property)
      throw invalid(
        `${tool} has no argument "${name}".${didYouMean(name, names)} It takes: ${names.join(", ") || "none"}.`,
      );
    // Models fill in optional arguments with blanks.
    if (
      value === null ||
      (typeof value === "string" && value.trim() === "") ||
      (Array.isArray(value) && value.length === 0)
    )
      continue;
    if (!fits(value, property))
      throw invalid(
        `"${name}" must be ${property.type === "integer" ? `a whole number from ${property.minimum}` : property.type === "array" ? "a list of strings" : `a ${property.type}`}.`,
      );
    checked[name] = value;
  }
  const missing = required.find((name) => !(name in checked));
  if (missing) throw invalid(`${tool} needs "${missing}", and it cannot be blank.`);
  return checked;
}

import { z } from "zod";
import type { Launch } from "../adapter.ts";

export type RoleSettings = Readonly<Record<string, unknown>>;

/** What a file under `.claude/agents/` or `.codex/agents/` says. */
export interface VendorRole {
  readonly name: string;
  readonly description: string | undefined;
  readonly prompt: string | undefined;
  readonly model: string | undefined;
  readonly effort: string | undefined;
  readonly onlyReads: boolean;
  /** It names a program to run or a place to send data to, as a hook or an MCP server does. */
  readonly reachesOut: boolean;
  /** As in an agent's entry. */
  readonly mcpServers?: RoleSettings;
  /** What only its vendor's agent can carry out, in that agent's own words. */
  readonly settings: RoleSettings;
}

export interface RoleFormat {
  /** The preset that such a role extends. */
  readonly preset: string;
  /** In the home and in a project. The roles are in its `agents`. */
  readonly folder: string;
  readonly homeVariable: string;
  readonly extension: string;
  /** Undefined for a file that is no role, such as a README. Throws what is wrong with one. */
  read(text: string, file: string): VendorRole | undefined;
}

export const roleSettingsOf = ({ entry }: Pick<Launch, "entry">): RoleSettings =>
  (entry as { readonly roleSettings?: RoleSettings }).roleSettings ?? {};

export const optionalText = z
  .string("must be text")
  .nullish()
  .transform((text) => text?.trim() || undefined);

export function checkedFields<Fields>(schema: z.ZodType<Fields>, value: unknown): Fields {
  const { data, error } = schema.safeParse(value);
  if (error) throw new Error(`${error.issues[0]?.path.join(".")}: ${error.issues[0]?.message}`);
  return data;
}

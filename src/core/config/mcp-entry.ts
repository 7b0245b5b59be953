// An MCP server's entry, as Claude Code, Cursor and VS Code write it.
import { z } from "zod";

/** These change what a server may do or how it is reached, so a notice says that they are without effect. */
export const UNUSED_KEYS = ["oauth", "auth", "headersHelper", "sandboxEnabled", "sandbox"] as const;
const REMARKS = ["description", "gallery", "version", "dev", "timeout", "alwaysLoad", "autoApprove", "alwaysAllow"];

const URL_TYPES = ["http", "streamable-http", "streamableHttp", "sse"] as const;
const scalar = z.union([z.string(), z.number(), z.boolean(), z.null()], "must be a string");

export const McpEntry = z
  .strictObject({
    type: z.enum(["stdio", ...URL_TYPES], 'must be "stdio", "http" or "sse"'),
    command: z.string().min(1),
    args: z.array(z.string()),
    env: z.record(z.string(), scalar),
    envFile: z.string().min(1),
    cwd: z.string().min(1),
    url: z.string().regex(/^(https?:\/\/|\$\{)/i, "must begin with http:// or https://"),
    headers: z.record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "is not the name of a header"), z.string()),
    disabled: z.boolean(),
    ...Object.fromEntries([...UNUSED_KEYS, ...REMARKS].map((key) => [key, z.unknown()])),
  })
  .partial()
  .superRefine(({ type, command, url }, context) => {
    if ((command === undefined) === (url === undefined)) context.addIssue('needs one of "command" and "url"');
    else if (type !== undefined && (type === "stdio") !== (url === undefined))
      context.addIssue(`has the type "${type}", which needs a "${type === "stdio" ? "command" : "url"}"`);
  });

export type McpEntry = z.output<typeof McpEntry>;

/** Agents join a server's name to its tools' names, so one that began like ours could pass for ours. */
export const McpEntries = z.record(
  z.string().regex(/^(?!agentctl)./i, 'must not begin with "agentctl", whose own server every agent gets'),
  McpEntry,
);

import { isAbsolute } from "node:path";
import { z } from "zod";
import { validatedParams } from "../../../adapters/wire/validated-params.ts";
import { URL_TRANSPORTS } from "../../../machines/domain/mcp-server.ts";
import { Block } from "./content.ts";
import { usableUri } from "./file-uri.ts";

const cwd = z.string().refine(isAbsolute, "must be an absolute path");
const sessionId = z.string().min(1);
const list = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

const recordOf = (pairs: readonly { name: string; value: string }[]): Record<string, string> =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

const UrlServer = z
  .object({
    type: z.enum(URL_TRANSPORTS),
    name: z.string().min(1),
    url: z.string().min(1),
    headers: list(z.object({ name: z.string().min(1), value: z.string() })),
  })
  .transform((server) => ({ ...server, headers: recordOf(server.headers) }));

const CommandServer = z
  .object({
    type: z.literal("stdio").nullish(),
    name: z.string().min(1),
    command: z.string().min(1),
    args: list(z.string()),
    env: list(z.object({ name: z.string().regex(/^[^=\0]+$/, "is not the name of a variable"), value: z.string() })),
  })
  .transform(({ name, command, args, env }) => ({
    name,
    command,
    args,
    env: recordOf(env),
  }));

const McpServer = z.discriminatedUnion("type", [CommandServer, UrlServer], 'must be "http" or "sse", or left out');

const PromptBlock = Block.refine(({ type }) => type !== "audio", "audio is not supported").transform(
  (block, context) => {
    function mended(given: string): string {
      const uri = usableUri(given);
      const message = `${JSON.stringify(given.slice(0, 300))} names no file here. A file: URI must have a local, absolute, percent-encoded path without "..".`;
      if (uri === undefined) context.addIssue({ code: "custom", message });
      return uri ?? given;
    }
    if (block.type === "resource")
      return { ...block, resource: { ...block.resource, uri: mended(block.resource.uri) } };
    return block.type === "text" || !block.uri ? block : { ...block, uri: mended(block.uri) };
  },
);

const place = {
  cwd,
  additionalDirectories: z.array(z.string()).max(0, "are not supported").nullish(),
};

export const PARAMS = {
  initialize: z.object({
    protocolVersion: z.int().min(0),
    clientCapabilities: z
      .object({
        subagents: z.object({}).nullish().catch(null),
        elicitation: z
          .object({ form: z.object({}).nullish() })
          .nullish()
          .catch(null),
        session: z
          .object({ notices: z.object({}).nullish() })
          .nullish()
          .catch(null),
      })
      .nullish()
      .catch(null),
  }),
  authenticate: z.object({ methodId: z.string() }),
  "session/new": z.object({ ...place, mcpServers: z.array(McpServer) }),
  "session/load": z.object({ ...place, sessionId, mcpServers: z.array(McpServer) }),
  "session/resume": z.object({ ...place, sessionId, mcpServers: list(McpServer) }),
  "session/list": z.object({ cwd: cwd.nullish(), cursor: z.string().nullish() }),
  "session/close": z.object({ sessionId }),
  "session/delete": z.object({ sessionId }),
  "session/set_config_option": z.object({ sessionId, configId: z.string(), value: z.string() }),
  "session/prompt": z.object({ sessionId, prompt: z.array(PromptBlock) }),
};

export type Method = keyof typeof PARAMS;
export type Params<M extends Method> = z.output<(typeof PARAMS)[M]>;

export function checked<M extends Method>(method: M, params: unknown): Params<M> {
  return validatedParams<unknown>(PARAMS[method], params ?? {}, { reason: "usage.invalid" }) as Params<M>;
}

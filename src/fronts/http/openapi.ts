import { z } from "zod";
import { VERSION } from "../../socket/protocol.ts";
import { Failure } from "./records.ts";
import { API, type Route } from "./route.ts";

function schemaOf(schema: z.ZodType, io: "input" | "output") {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io, unrepresentable: "any" });
  return rest;
}

const json = (schema: z.ZodType, io: "input" | "output"): object => ({
  "application/json": { schema: schemaOf(schema, io) },
});

function operation({ method, path, summary, input, output, status = 200, open }: Route): object {
  const query = method === "GET" && input ? schemaOf(input, "input") : undefined;
  return {
    summary,
    security: open ? [] : undefined,
    parameters: [
      ...(path.includes("{id}") ? [{ name: "id", in: "path", required: true, schema: { type: "string" } }] : []),
      ...Object.entries(query?.properties ?? {}).map(([name, schema]) => ({
        name,
        in: "query",
        required: query!.required?.includes(name) ?? false,
        schema,
      })),
    ],
    requestBody: input && !query ? { content: json(input, "input") } : undefined,
    responses: {
      [status]: {
        description: "Done",
        content: typeof output === "string" ? { [output]: {} } : json(output, "output"),
      },
      default: { description: "Refused or failed", content: json(z.object({ error: Failure }), "output") },
    },
  };
}

export function openApi(routes: readonly Route[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) (paths[route.path] ??= {})[route.method.toLowerCase()] = operation(route);
  return {
    openapi: "3.1.0",
    info: { title: "agentctl", version: VERSION },
    servers: [{ url: API }],
    security: [{ token: [] }],
    components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
    paths,
  };
}

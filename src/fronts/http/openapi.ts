import { z } from "zod";
import { VERSION } from "../../../adapters/wire/version.ts";
import { failure } from "../../api/domain-shapes.ts";
import { record } from "../../api/shape.ts";
import { API, type Route } from "./route.ts";

function schemaOf(input: z.ZodType) {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(input, { io: "input", unrepresentable: "any" });
  return schema;
}

const json = (schema: object): object => ({ "application/json": { schema } });

function operation({ method, path, summary, input, output, status = 200, open }: Route): object {
  const query = method === "GET" && input ? schemaOf(input) : undefined;
  return {
    summary,
    security: open ? [] : undefined,
    parameters: [
      ...(path.includes("{id}") ? [{ name: "id", in: "path", required: true, schema: { type: "string" } }] : []),
      ...Object.entries(query?.properties ?? {}).map(([name, schema]) => ({
        name,
        in: "query",
        required: query?.required?.includes(name) ?? false,
        schema,
      })),
    ],
    requestBody: input && !query ? { content: json(schemaOf(input)) } : undefined,
    responses: {
      [status]: {
        description: "Done",
        content: typeof output === "string" ? { [output]: {} } : json(output.schema),
      },
      default: { description: "Refused or failed", content: json(record({ error: failure }).schema) },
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

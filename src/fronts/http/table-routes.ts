import { z } from "zod";
import { FIELDS } from "../../api/fields.ts";
import type { Page } from "../../api/records.ts";
import { type Method, REQUESTS } from "../../api/requests.ts";
import type { AnyRow, RouteRow } from "../../api/requests/row.ts";
import { record, type Shape } from "../../api/shape.ts";
import { schemaOf } from "../../api/validate-params.ts";
import { type Route, route } from "./route.ts";

/** HTTP picks what its callers may set, so a new parameter is closed to them until a route names it. */
export function picked(method: Method, names: readonly string[]): z.ZodObject {
  const { shape } = schemaOf(method);
  return z.strictObject(Object.fromEntries(names.map((name) => [name, shape[name]])));
}

function listedAs(key: string, result: unknown): object {
  if (Array.isArray(result)) return { [key]: result };
  const { items, cursor } = result as Page<unknown>;
  return { [key]: items, cursor };
}

function shapeListedAs(key: string, result: Shape<unknown>): Shape<unknown> {
  if (result.schema.type === "array") return record({ [key]: result });
  const { items, cursor } = result.schema.properties as Record<keyof Page<unknown>, Shape<unknown>["schema"]>;
  return record({ [key]: { schema: items }, cursor: { schema: cursor } });
}

function routeOf(method: Method, result: Shape<unknown>, row: RouteRow<z.ZodRawShape, unknown>): Route {
  const { at, summary, takes, alsoTakes, listAs, status, answers = result } = row;
  const hasInput = takes !== undefined || alsoTakes !== undefined;
  return route(at, summary, {
    input: hasInput ? picked(method, takes ?? []).extend(alsoTakes?.(FIELDS) ?? {}) : undefined,
    output: listAs === undefined ? answers : shapeListedAs(listAs, answers),
    status,
    async serve({ agents, id, body }) {
      const answer = await row.serve(agents, { id, input: hasInput ? (body as Record<string, unknown>) : {} });
      return listAs === undefined ? answer : listedAs(listAs, answer);
    },
  });
}

/** The routes that the rows of the table of requests declare. */
export const TABLE_ROUTES: readonly Route[] = (Object.entries(REQUESTS) as [Method, AnyRow][]).flatMap(
  ([method, { result, routes = [] }]) => routes.map((row) => routeOf(method, result, row)),
);

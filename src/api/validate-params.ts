import { z } from "zod";
import { JITLESS } from "../../adapters/wire/jitless.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";
import { FIELDS } from "./fields.ts";
import { refuseIfTooDeep } from "./json.ts";
import { type Validated, type Method, REQUESTS } from "./requests.ts";
import { didYouMean } from "./suggest.ts";

const schemas = new Map<Method, z.ZodObject>();

/** Built on first use, so that a daemon's start pays for none. */
export function schemaOf(method: Method): z.ZodObject {
  const schema = schemas.get(method) ?? z.strictObject(REQUESTS[method].params(FIELDS));
  schemas.set(method, schema);
  return schema;
}

export function validateParams<M extends Method>(method: M, params: unknown): Validated<M> {
  refuseIfTooDeep(params);
  const schema = schemaOf(method);
  const { data, error } = schema.safeParse(params, JITLESS);
  const issue = error?.issues[0];
  if (!issue) return data as Validated<M>;
  if (issue.code !== "unrecognized_keys")
    throw new AgentctlError(
      "usage.invalid",
      `${issue.path.join(".")}: ${issue.message.replace("Invalid input: ", "")}.`,
    );
  const [key = ""] = issue.keys;
  throw new AgentctlError("usage.invalid", `There is no option "${key}".${didYouMean(key, Object.keys(schema.shape))}`);
}

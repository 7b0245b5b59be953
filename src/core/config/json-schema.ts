// The build writes this to a file, for editors.
import { z } from "zod";
import { DESCRIPTIONS } from "./descriptions.ts";
import { ConfigFile } from "./schema.ts";

type Node = z.core.JSONSchema._JSONSchema;

/** By copying, since zod gives one node to all the keys that share a type. */
function described(node: Node, path: readonly string[]): Node {
  if (typeof node === "boolean") return node;
  const { properties, additionalProperties } = node;
  const keys = Object.entries(properties ?? {}).map(([key, value]) => [key, described(value, [...path, key])]);
  return {
    description: DESCRIPTIONS[path.join(".")],
    ...node,
    ...(properties && { properties: Object.fromEntries(keys) }),
    ...(additionalProperties && { additionalProperties: described(additionalProperties, [...path, "*"]) }),
  };
}

/** It accepts every good config. Rules that span several keys are left to agentctl. */
export function configJsonSchema(): object {
  const schema = z.toJSONSchema(ConfigFile, {
    io: "input",
    target: "draft-7",
    override({ jsonSchema }) {
      // A pattern has no flags, and ours ignore case.
      jsonSchema.pattern &&= jsonSchema.pattern.replace(/a-[fz]/g, (range) => range + range.toUpperCase());
    },
  });
  const dialect = { title: "agentctl's config", allowComments: true, allowTrailingCommas: true };
  return { ...(described(schema, []) as object), ...dialect };
}

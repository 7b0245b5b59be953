import { Ajv, type ValidateFunction } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import { messageOf } from "../../../machines/domain/failure.ts";
import { findJson } from "./find-json.ts";
import { lossIn } from "./loss.ts";
import type { JsonSchema, Reading } from "./types.ts";

const MAX_COMPLAINTS = 10;

/** A schema comes as JSON text, which is also how the agent sees it. */
function compile(schemaText: string): { readonly ajv: Ajv | Ajv2020; readonly validate: ValidateFunction } {
  const { $schema: dialect, $async: _, ...rules } = JSON.parse(schemaText) as JsonSchema;
  const Dialect = /draft-0\d/.test(JSON.stringify(dialect ?? "")) ? Ajv : Ajv2020;
  const ajv = new Dialect({ strict: false, allErrors: true, validateFormats: false, logger: false });
  return { ajv, validate: ajv.compile(rules) };
}

/** Such a number was rounded as the schema was read, and another reply than the one meant would match it. */
function inexactChoice(schemaText: string): string | undefined {
  const isInexact = (choice: unknown): boolean => Number.isInteger(choice) && !Number.isSafeInteger(choice);
  let flaw: string | undefined;
  JSON.parse(schemaText, (key, value: unknown) => {
    if ((key === "const" || key === "enum") && [value].flat().some(isInexact))
      flaw = `its "${key}" has a number too large to be kept exactly, so make that a string`;
    return value;
  });
  return flaw;
}

/** Runs in a thread. */
export function schemaFlaw(schemaText: string): string | undefined {
  try {
    compile(schemaText);
    return inexactChoice(schemaText);
  } catch (error) {
    return messageOf(error);
  }
}

/** Runs in a thread. */
export function validateReply(schemaText: string, reply: string): Reading {
  const found = findJson(reply);
  if (!found) return { flaw: "it holds no JSON, or no one value that stands apart from the text around it" };
  const loss = lossIn(found.text);
  if (loss !== undefined) return { flaw: loss };
  try {
    const { ajv, validate } = compile(schemaText);
    if (validate(found.value)) return { value: found.value };
    return { flaw: ajv.errorsText(validate.errors?.slice(0, MAX_COMPLAINTS), { dataVar: "reply" }) };
  } catch (error) {
    // A schema can refer to itself without end.
    return { flaw: `it cannot be checked: ${messageOf(error)}` };
  }
}

import { isRecord } from "../../adapters/wire/message.ts";
import type { ContentBlock } from "../../machines/domain/content.ts";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";

const MAX_COMPLAINTS = 10;
const QUOTED_REPLY = 64 * 1024;

export type Reading = { readonly value: unknown } | { readonly flaw: string };

/** A JSON Schema that a reply must meet. */
export interface Expectation {
  /** Goes at the end of the prompt. */
  readonly instruction: ContentBlock;
  read(reply: string): Reading;
  /** Stands on its own, since a plain command remembers nothing of the first turn. */
  repairPrompt(reply: string, flaw: string): ContentBlock[];
}

/** Models wrap their JSON in a fence, or in a sentence, however they are asked. */
function jsonIn(reply: string): unknown[] {
  const fenced = reply.split(/^```.*$/m).filter((_, index) => index % 2 === 1);
  const between = (open: string, close: string): string =>
    reply.slice(reply.indexOf(open), reply.lastIndexOf(close) + 1);
  const outermost = [between("{", "}"), between("[", "]")].sort((a, b) => b.length - a.length);
  for (const text of [reply, ...fenced.reverse(), ...outermost]) {
    try {
      return [JSON.parse(text)];
    } catch {
      // On to the next guess.
    }
  }
  return [];
}

export async function expectation(schema: Readonly<Record<string, unknown>>): Promise<Expectation> {
  const { $schema: dialect, $async: _, ...rules } = schema;
  // Loaded here, because few jobs need it.
  const module = await (/draft-0\d/.test(JSON.stringify(dialect ?? ""))
    ? import("ajv/dist/ajv.js")
    : import("ajv/dist/2020.js"));
  const Ajv = (isRecord(module.default) ? module.default.default : module.default) as typeof import("ajv").Ajv;
  const ajv = new Ajv({ strict: false, allErrors: true, validateFormats: false, logger: false });
  let validate: ReturnType<typeof ajv.compile>;
  try {
    validate = ajv.compile(rules);
  } catch (error) {
    throw new AgentctlError("usage.invalid", `The schema is not a usable JSON Schema: ${messageOf(error)}.`);
  }

  const text = `\nEnd with a message that is only JSON, valid against this JSON Schema:\n${JSON.stringify(schema)}`;
  return {
    instruction: { type: "text", text },
    read(reply) {
      const found = jsonIn(reply);
      if (found.length === 0) return { flaw: "it holds no JSON" };
      try {
        if (validate(found[0])) return { value: found[0] };
      } catch (error) {
        // A recursive schema follows the reply as deep as it goes.
        return { flaw: `it cannot be checked: ${messageOf(error)}` };
      }
      return { flaw: ajv.errorsText(validate.errors?.slice(0, MAX_COMPLAINTS), { dataVar: "reply" }) };
    },
    repairPrompt: (reply, flaw) => [
      {
        type: "text",
        text: `[agentctl repair] This answer does not fit the schema (${flaw}). Correct it, and do no other work.\n\n${reply.slice(-QUOTED_REPLY)}\n${text}`,
      },
    ],
  };
}

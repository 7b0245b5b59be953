import type { ContentBlock } from "../../../machines/domain/content.ts";
import type { JsonSchema } from "./types.ts";

const QUOTED_REPLY = 64 * 1024;

const instructionText = (schema: JsonSchema): string =>
  `\nEnd with a message that is only JSON, valid against this JSON Schema:\n${JSON.stringify(schema)}`;

/** Goes at the end of the prompt. */
export function schemaInstruction(schema: JsonSchema): ContentBlock {
  return { type: "text", text: instructionText(schema) };
}

/** Stands on its own, since a plain command remembers nothing of the first turn. */
export function repairPrompt(schema: JsonSchema, reply: string, flaw: string): ContentBlock[] {
  return [
    {
      type: "text",
      text: `[agentctl repair] This answer does not fit the schema (${flaw}). Correct it, and do no other work.\n\n${reply.slice(-QUOTED_REPLY)}\n${instructionText(schema)}`,
    },
  ];
}

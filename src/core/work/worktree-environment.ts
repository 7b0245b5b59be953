import type { Journal } from "../../../adapters/journal/journal.ts";
import type { Environment } from "../../../adapters/process/which.ts";

/** The user's environment, for a process that works in the conversation's directory. */
export function environmentIn(_conversations: Journal["conversations"], _id: string, env: Environment): Environment {
  return env;
}

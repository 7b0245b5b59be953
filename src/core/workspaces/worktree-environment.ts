import { delimiter } from "node:path";
import { isAmongDependencies } from "../../../adapters/dependencies/names.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import type { Move } from "../../../adapters/relocation/move.ts";
import { findEditableInstalls } from "../../../adapters/relocation/outside-python.ts";
import { leadVariables } from "../../../adapters/relocation/variables.ts";
import type { JournalReader } from "../runtime/step.ts";
import { checkoutOf, moveTo, placeOf } from "./move.ts";
import type { Checkout } from "./workplaces.ts";

/** `line` is a command that is to run with these variables. */
export function pythonPathFor(move: Move, env: Environment, line?: string): Environment {
  const { folders } = findEditableInstalls(move, env, line);
  const all = new Set([...folders, ...(env.PYTHONPATH ? env.PYTHONPATH.split(delimiter) : [])]);
  return folders.length > 0 ? { PYTHONPATH: [...all].join(delimiter) } : {};
}

/** The user's environment, for a process that works in the conversation's directory. */
export function environmentIn(
  conversations: JournalReader["conversations"],
  id: string,
  env: Environment,
): Environment {
  const checkout = checkoutOf(conversations, id);
  return checkout ? environmentInCheckout(conversations, checkout, env) : env;
}

export function environmentInCheckout(
  conversations: JournalReader["conversations"],
  checkout: Checkout,
  env: Environment,
): Environment {
  const move = moveTo(conversations, checkout, env);
  const led = move ? leadVariables(move, env, isAmongDependencies) : env;
  return { ...led, ...(move && pythonPathFor(move, led)), AGENTCTL_PORT: placeOf(checkout)!.port?.toString() };
}

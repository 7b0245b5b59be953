import { namesPlan } from "../../api/plan-records.ts";
import { usageError } from "../command.ts";

/** The plan that a command's arguments name, if they name one. */
export function planAmong(args: readonly string[]): string | undefined {
  const plan = args.find(namesPlan);
  if (plan !== undefined && args.length > 1) throw usageError(`${plan} is a plan, so name nothing beside it.`);
  return plan;
}

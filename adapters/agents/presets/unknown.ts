import type { Quirks } from "./preset.ts";

const USES_WHAT_IS_THERE = /cached|stored|saved|existing|api.?key|token|\benv/i;
const NEEDS_A_PERSON = /oauth|browser|device|interactive|terminal|enter|paste/i;

/** For an agent that no preset describes. */
export const QUIRKS_OF_UNKNOWN_AGENTS: Quirks = {
  authenticate(_, methodIds) {
    const methodId = methodIds.find((id) => USES_WHAT_IS_THERE.test(id) && !NEEDS_A_PERSON.test(id));
    return methodId === undefined ? undefined : { methodId };
  },
};

import type { PlanRow, PlanTerms } from "../../../../adapters/journal/plans.ts";
import { parseDuration } from "../../../../machines/domain/duration.ts";
import type { Validated } from "../../../api/requests.ts";
import { pickSettings, SETTINGS } from "../../../api/settings.ts";
import { UNATTENDED } from "../../../api/unattended.ts";
import { type Caller, isUser } from "../../jobs/caller.ts";
import { seesPlan } from "./find-plan.ts";

type Params = Validated<"startPlan"> | Validated<"resumePlan">;
type Settings = Pick<PlanTerms, "settings" | "kept">;

const { worktree: _, approvalTimeout, ...UNATTENDED_TERMS } = UNATTENDED;
const DEFAULTS = { ...UNATTENDED_TERMS, approvalTimeout: parseDuration(approvalTimeout)! };

/** A forgotten flag must not land work with fewer verdicts, or at any cost. What grants a right is never kept. */
const KEPT = new Set(["check", "protect", "review", "budget"]);

function settingsOver(below: PlanTerms["settings"], kept: PlanTerms["kept"], params: Params): Settings {
  const named = { ...pickSettings(SETTINGS, params as Required<Params>), confirmCost: params.confirmCost };
  const ended = params.check === false && { protect: undefined };
  const asked = {
    ...kept,
    ...ended,
    ...Object.fromEntries(Object.entries(named).filter(([, value]) => value !== undefined)),
  };
  return {
    settings: { ...below, ...asked },
    kept: Object.fromEntries(
      Object.entries(asked).filter(([name, value]) => KEPT.has(name) && (value ?? false) !== false),
    ),
  };
}

/** A check that a model has named must not run with the user's rights. */
export function ownTermsOf(caller: Caller, row: PlanRow | undefined): PlanTerms | undefined {
  return row && (isUser(caller) ? !row.terms.byModel : seesPlan(caller, row)) ? row.terms : undefined;
}

export const settingsToStart = (earlier: PlanTerms | undefined, params: Params): Settings =>
  settingsOver(DEFAULTS, earlier?.kept, params);

export const settingsToResume = ({ settings, kept }: PlanTerms, params: Params): Settings =>
  settingsOver(settings, kept, params);

import type { PermissionRequest } from "../../../../adapters/agents/adapter.ts";
import { storable } from "../../../../adapters/journal/store.ts";
import { type Verdict, WITHDRAWN } from "../../../../machines/approval.ts";
import type { ApproveMode } from "../../../../machines/domain/approval.ts";
import { NOBODY } from "../../../../machines/domain/question.ts";
import { type AgentSpec, findAgent } from "../../config/agents.ts";
import { withPlaces } from "../../policy/diff-places.ts";
import type { JobSpec } from "../../policy/job-spec.ts";
import { isUngoverned, launchRequest } from "../../policy/launch.ts";
import type { Policy } from "../../policy/policy.ts";
import { ruleOn, UNREADABLE } from "../../policy/rule-on.ts";
import { type Ruling, rulingOn } from "../../policy/ruling.ts";
import { operation } from "../../runtime/actor.ts";
import type { Step } from "../../runtime/step.ts";
import type { LiveJob, Note } from "../live/live-job.ts";
import { type Asker, raiseApproval, summarize } from "./approval.ts";
import { type AskingServices, mayAsk, runsCommand } from "./asking.ts";
import { addNote, refusalNote, unansweredNote } from "./notes.ts";
import { policyOf } from "./policy-of.ts";

const QUOTED_LENGTH = 1000;

export interface AskOptions {
  readonly signal?: AbortSignal;
  /** The agent's PATH, if it runs on this machine. */
  readonly searchPath?: string;
  /** Set if the request is not that of the job's agent, but of whoever started the job, who has this mode. */
  readonly startersMode?: ApproveMode;
  /** The request is that of the job's set-up or check, which asks outside any turn. */
  readonly forCommand?: boolean;
}

function verdictByState(job: LiveJob, signal: AbortSignal | undefined, forCommand = false): Verdict | undefined {
  if (job.actor.snapshot.matches("stopping")) return WITHDRAWN;
  if (!(forCommand ? runsCommand(job) : mayAsk(job))) return { answer: "deny", by: "no turn" };
  return signal?.aborted ? WITHDRAWN : undefined;
}

/** A host tells its own agent. An agent that is the embedder's code has no model that could mistake silence for a no. */
function noteOn(
  { config, row, conversation }: LiveJob,
  request: PermissionRequest,
  { by, reason }: Verdict,
): Note | undefined {
  const quoted = summarize(request, conversation.cwd).slice(0, QUOTED_LENGTH);
  if (request.elsewhere) return undefined;
  if (reason !== undefined) return refusalNote(quoted, reason);
  return by === NOBODY.inTime && !config.agents[row.agent]?.own ? unansweredNote(quoted) : undefined;
}

/** Puts an agent's request to the rules, outside any step since they read files, and then to the gate. */
export function askGate(
  services: AskingServices,
  job: LiveJob,
  asked: PermissionRequest,
  { signal, searchPath, startersMode, forCommand }: AskOptions,
): Promise<Verdict> {
  const { promise, resolve } = Promise.withResolvers<Verdict>();
  const request = storable(asked, services.secrets.hide) as PermissionRequest;
  const ruleUnder = (policy: Policy) => ruleOn(() => services.threads(), request, policy, signal);
  const currentPolicy = () => policyOf(services, job, searchPath, startersMode);
  const ruleAgain = () => ruleUnder(currentPolicy());
  const deliver: Asker["deliver"] = (verdict) => {
    const note =
      verdict.answer === "deny" && mayAsk(job) && !startersMode && !forCommand
        ? noteOn(job, request, verdict)
        : undefined;
    const steer = note && addNote(job, note);
    return operation(async () => {
      resolve(verdict);
      void steer?.();
    });
  };

  function record(ruling: Ruling, policy?: Policy): void {
    const isShown = policy && !ruling.verdict && !request.elsewhere;
    const content = isShown
      ? services.secrets.hideIn(withPlaces(request.content, policy, job.settings.sandbox))
      : request.content;
    function raise(step: Step): void {
      const verdict = verdictByState(job, signal, forCommand);
      const ruled = verdict ? { verdict } : ruling;
      const { actor } = raiseApproval(step, services, job, { ...request, content }, ruled, { deliver, ruleAgain });
      signal?.addEventListener("abort", () => actor.send({ type: "withdraw" }));
    }
    services.interpreter.step(raise, () => resolve(UNREADABLE.verdict!));
  }
  try {
    const policy = currentPolicy();
    // A ruling that is known at once keeps its place among the agent's other output.
    const ruling = ruleUnder(policy);
    if (ruling instanceof Promise) ruling.then((ruled) => record(ruled, policy)).catch(() => record(UNREADABLE));
    else record(ruling, policy);
  } catch {
    record(UNREADABLE);
  }
  return promise;
}

export function recordRefusal(
  step: Step,
  services: AskingServices,
  job: LiveJob,
  request: PermissionRequest,
  by: string,
): void {
  raiseApproval(step, services, job, request, { verdict: { answer: "deny", by } }, { deliver() {} });
}

/** Whoever has started the author has chosen its reviewer too, and could have started that one as well. */
export function isUngovernedBelow(agent: AgentSpec, settings: JobSpec, above: LiveJob | undefined): boolean {
  return settings.reviews && above
    ? isUngoverned(agent, { ...settings, approve: above.settings.approve }, above.row.parent !== null)
    : isUngoverned(agent, settings, above !== undefined);
}

/** Asks whether a job may start an agent that has a price, or cannot enforce its mode. No mode agrees to a price. */
export function askConsent(step: Step, services: AskingServices, job: LiveJob): void {
  const { config, settings, row, above, conversation, prompt } = job;
  const agent = findAgent(config, row.agent);
  const request = services.secrets.hideIn(
    launchRequest(agent, settings, conversation.cwd, services.secrets.hideIn(prompt)),
  );
  const ungoverned = isUngovernedBelow(agent, settings, above);
  // No rule and no grant is about a launch, so this ruling reads no file.
  const policy = { approve: settings.approve, rules: [], roots: [], cwd: conversation.cwd };
  raiseApproval(step, services, job, request, ungoverned ? rulingOn(request, policy) : { verdict: null }, {
    deliver: ({ answer, reason }) => job.actor.send({ type: "consent", given: answer === "allow", reason }),
  });
}

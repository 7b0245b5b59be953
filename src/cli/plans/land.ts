import { textOf } from "../../../machines/domain/content.ts";
import { GATE_EVENTS } from "../../api/gate.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import { shortCommit } from "../../api/plan-facts.ts";
import type { Result } from "../command.ts";
import type { Invocation } from "../invocation.ts";
import { LateGate } from "./late-gate.ts";

/** The queue may give a conversation further turns, whose requests are answered here. */
export async function attendLanding<Answer>(
  invocation: Invocation,
  orchestrator: Orchestrator,
  conversations: readonly string[],
  request: () => Promise<Answer>,
): Promise<Answer> {
  const { output } = invocation;
  using gate = new LateGate(invocation, orchestrator);
  const over = new AbortController();
  async function follow(id: string): Promise<void> {
    for await (const event of orchestrator.events(id, { after: "now", signal: over.signal })) {
      const why = event.type === "job_started" && /^\[agentctl landing\] (.*)/.exec(textOf(event.prompt))?.[1];
      if (why) output.remark(`${event.conversation} gets another turn, and is told: ${why}`);
      if (!orchestrator.inside && GATE_EVENTS.includes(event.type)) gate.see(event);
    }
  }
  for (const id of conversations) follow(id).catch(() => {});
  return await request().finally(() => over.abort());
}

export async function landAndFollow(
  invocation: Invocation,
  orchestrator: Orchestrator,
  conversations: readonly string[],
): Promise<Result> {
  const [{ output }, onto, background] = [invocation, invocation.value("onto"), invocation.has("background")];
  if (background) {
    const data = await orchestrator.land(conversations, { onto, background });
    output.remark("It lands once its work has passed. `agentctl status` shows how that goes.");
    return { data };
  }
  const data = await attendLanding(invocation, orchestrator, conversations, () =>
    orchestrator.land(conversations, { onto }),
  );
  const lines = data.landed.map(
    ({ conversation, branch, commit, flaky }) =>
      `${conversation} has landed on ${branch} as ${shortCommit(commit)}.${flaky ? " Its check failed once first, so it is flaky." : ""}`,
  );
  const error = data.failed && {
    ...data.failed[0]!.error,
    message: data.failed.map((one) => one.error.message).join("\n"),
  };
  return { data, text: lines.join("\n"), ...(error && { error, exit: 1 }) };
}

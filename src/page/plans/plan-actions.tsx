import { Group } from "@mantine/core";
import type { ReactNode } from "react";
import type { Plan } from "../../api/plan-records.ts";
import { path, post } from "../data/http.ts";
import { ActionButton, useAction } from "../parts/action.tsx";
import { confirm } from "../parts/confirm.tsx";
import { WebLink } from "../parts/prose.tsx";
import { readable } from "../parts/readable.ts";
import { askForRoom } from "../parts/resume.tsx";
import { Failure } from "../parts/state.tsx";
import { resumePlan } from "./plan-requests.ts";

async function cancel(id: string): Promise<void> {
  const text = "That stops all of its tasks. What has landed stays, and you can resume it.";
  if (await confirm({ title: "Cancel the plan?", text, verb: "Stop it" })) await post(path`/plans/${id}/cancel`);
}

async function resume({ id, error }: Plan): Promise<void> {
  const limits = await askForRoom("the plan", error);
  if (limits) await resumePlan(id, limits);
}

async function publish({ id, branch }: Plan, verb: string): Promise<void> {
  const text = `That pushes ${readable(branch)} with your own git, and uses your own gh or glab. With tasks left, it is a draft.`;
  if (await confirm({ title: `${verb}?`, text, verb: "Push" })) await post(path`/plans/${id}/pull-request`);
}

export function PlanActions({ plan }: { plan: Plan }): ReactNode {
  const [{ id, settled, error, tasks, pullRequest }, action] = [plan, useAction()];
  const verb = pullRequest ? "Update the pull request" : "Open a pull request";
  const button = (label: string, does: () => Promise<unknown>): ReactNode => (
    <ActionButton action={action} does={does}>
      {label}
    </ActionButton>
  );
  return (
    <>
      <Group gap="xs" fz="sm" tabIndex={-1}>
        {!settled && button("Cancel the plan", () => cancel(id))}
        {error && error.code !== "plan.incomplete" && button("Resume", () => resume(plan))}
        {tasks.filter(({ state }) => state === "failed").length > 1 &&
          button("Retry all that failed", () => resumePlan(id, { retry: true }))}
        {tasks.some(({ state }) => state === "landed") && button(verb, () => publish(plan, verb))}
        {pullRequest && <WebLink href={pullRequest}>Its pull request</WebLink>}
      </Group>
      <Failure error={action.error} />
    </>
  );
}

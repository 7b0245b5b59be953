import { Group, Progress, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { describeProgress, shortCommit } from "../../api/plan-facts.ts";
import type { Plan } from "../../api/plan-records.ts";
import { inboxQuery, planQuery, type Request, treeQuery } from "../data/queries.ts";
import { Loaded } from "../parts/loaded.tsx";
import { readable } from "../parts/readable.ts";
import { Heading, Problem, State } from "../parts/state.tsx";
import { FailedTask } from "../plans/failed-task.tsx";
import { PlanActions } from "../plans/plan-actions.tsx";
import { nameOfPlan, stateOfPlan } from "../plans/plan-rows.tsx";
import { Tasks } from "../plans/tasks.tsx";
import { Requests } from "../requests/requests.tsx";

/** Those that wait anywhere in its tasks' trees. */
function useRequestsOf(plan: Plan): Request[] {
  const pending = useQuery(inboxQuery).data ?? [];
  const jobs = useQuery({ ...treeQuery(), enabled: pending.length > 0 }).data?.jobs ?? [];
  const own = new Set([plan.job, ...plan.tasks.flatMap(({ job, conversation }) => [job, conversation])]);
  function isOwn(id: string | null): boolean {
    const job = jobs.find((one) => one.id === id);
    return job !== undefined && (own.has(job.id) || own.has(job.conversation) || isOwn(job.parent));
  }
  return pending.filter(({ job }) => isOwn(job));
}

function Whole({ plan }: { plan: Plan }): ReactNode {
  const { id, project, base, tasks, error } = plan;
  const [landed, done] = ["landed", "done"].map((state) => tasks.filter((task) => task.state === state).length);
  return (
    <>
      <div>
        <Group gap="xs">
          <Heading>{nameOfPlan(plan)}</Heading>
          <State>{stateOfPlan(plan)}</State>
        </Group>
        <Text size="xs" c="dimmed" className="about">
          {id} · {readable(project)} · from {shortCommit(base)}
        </Text>
      </div>
      <Text size="sm" className="about">
        {readable(describeProgress(plan))}
      </Text>
      <Progress aria-label="Landed" color="green" value={(100 * landed!) / Math.max(1, tasks.length - done!)} />
      <PlanActions plan={plan} />
      {error?.code !== "plan.incomplete" && <Problem>{error?.message}</Problem>}
      <section className="requests" aria-label="Needs you">
        <Requests pending={useRequestsOf(plan)} makesRoom />
        {tasks.map((task) => task.state === "failed" && <FailedTask key={task.id} plan={id} task={task} />)}
      </section>
      <Tasks plan={plan} />
    </>
  );
}

export function PlanView({ id }: { id: string }): ReactNode {
  const query = useQuery(planQuery(id));
  return (
    <>
      {!query.data && <Heading>{id}</Heading>}
      <Loaded query={query} what="the plan">
        {(plan) => <Whole plan={plan} />}
      </Loaded>
    </>
  );
}

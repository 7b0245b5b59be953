import { Anchor, Group, Paper, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { describeProgress, describeTask, needsUser } from "../../api/plan-facts.ts";
import type { Plan } from "../../api/plan-records.ts";
import { Message } from "../parts/message.tsx";
import { nameOfProject } from "../parts/project.tsx";
import { readable } from "../parts/readable.ts";
import { Heading, State } from "../parts/state.tsx";
import { planLink } from "../route.ts";

const NAMED_TASKS = 3;

/** A plan that has ended is called so only if that says all. */
export const stateOfPlan = ({ state, error }: Plan): string =>
  state !== "ended" ? state : error ? "failed" : "completed";

/** One with no file goes by its branch. */
export const nameOfPlan = ({ file, name, branch }: Plan): string => readable(file === null ? branch : name);

const wantsUser = (plan: Plan): boolean => plan.needsYou !== undefined || plan.tasks.some(needsUser);

function Row({ plan, projects }: { plan: Plan; projects: readonly string[] }): ReactNode {
  const open = plan.tasks.filter(needsUser);
  const lines = [
    plan.needsYou ?? (plan.error?.code === "plan.incomplete" ? undefined : plan.error?.message.split("\n")[0]),
    ...open.slice(0, NAMED_TASKS).map((task) => `${task.id} ${task.title}: ${describeTask(task)}`),
    open.length > NAMED_TASKS && `and ${open.length - NAMED_TASKS} more`,
  ];
  return (
    <Paper component="article" withBorder p="xs" radius="sm" fz="sm" aria-label={plan.id} className="row">
      <Group gap="xs">
        <Anchor href={planLink(plan.id)} fw={600}>
          {nameOfPlan(plan)}
        </Anchor>
        <State>{stateOfPlan(plan)}</State>
        <Text span size="xs" c="dimmed">
          in {nameOfProject(plan.project, projects)}
        </Text>
      </Group>
      <Text inherit>{readable(describeProgress(plan))}</Text>
      {lines.map(
        (line) =>
          line && (
            <Text key={line} size="xs" c="dimmed">
              <Message>{readable(line)}</Message>
            </Text>
          ),
      )}
    </Paper>
  );
}

/** For Home. Those that need the user come first. */
export function PlanRows({ plans, projects }: { plans: readonly Plan[]; projects: readonly string[] }): ReactNode {
  return (
    plans.length > 0 && (
      <Stack component="section" gap={6} maw="60rem" aria-label="Plans">
        <Heading order={2}>Plans</Heading>
        {plans
          .toSorted((a, b) => Number(wantsUser(b)) - Number(wantsUser(a)))
          .map((plan) => (
            <Row key={plan.id} plan={plan} projects={projects} />
          ))}
      </Stack>
    )
  );
}

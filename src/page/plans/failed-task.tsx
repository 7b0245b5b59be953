import { Group, Paper, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { PlanTask } from "../../api/plan-records.ts";
import { send } from "../data/start.ts";
import { ActionButton, useAction } from "../parts/action.tsx";
import { Composer } from "../parts/composer.tsx";
import { Handle } from "../parts/handle.tsx";
import { Message } from "../parts/message.tsx";
import { readable } from "../parts/readable.ts";
import { Failure, State } from "../parts/state.tsx";
import { resumePlan } from "./plan-requests.ts";

/** A hint goes to the task's own conversation, and the plan goes on from there. A retry begins anew. */
export function FailedTask({ plan, task }: { plan: string; task: PlanTask }): ReactNode {
  const [{ id, title, error, conversation }, action] = [task, useAction()];
  const name = `hint ${conversation}`;
  return (
    <Paper component="article" withBorder p="sm" radius="sm" className="row" aria-label={`Task ${id}`}>
      <Stack gap="xs">
        <Group gap="xs" fz="sm">
          <Text inherit fw={600}>
            {readable(`${id} ${title}`)}
          </Text>
          <State>failed</State>
          <Group gap="sm" ml="auto">
            {conversation && (
              <Handle id={conversation} tab="changes">
                Review
              </Handle>
            )}
            <ActionButton
              size="compact-xs"
              aria-label={`Retry task ${id}`}
              action={action}
              does={() => resumePlan(plan, { retry: [id] })}
            >
              Retry
            </ActionButton>
          </Group>
        </Group>
        <Text size="sm" className="problem" lineClamp={8}>
          <Message>{error!.message}</Message>
        </Text>
        <Failure error={action.error} />
        {conversation && !task.pooled && (
          <Composer
            name={name}
            label={`A hint for task ${id}`}
            verb="Send"
            rows={1}
            onSend={(hint) => send(name, conversation, hint)}
          />
        )}
      </Stack>
    </Paper>
  );
}

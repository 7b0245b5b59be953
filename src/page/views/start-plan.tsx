import { Anchor, Checkbox, Group, NativeSelect, Stack, Textarea, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { DEFAULT_PARALLEL } from "../../../machines/domain/plan.ts";
import { shortCommit } from "../../api/plan-facts.ts";
import type { Plan } from "../../api/plan-records.ts";
import type { PlanOptions } from "../../api/requests/plans.ts";
import { useDraft } from "../data/drafts.ts";
import { agentsQuery } from "../data/queries.ts";
import { ActionButton, useAction } from "../parts/action.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { readable } from "../parts/readable.ts";
import { Failure, Heading, Quiet } from "../parts/state.tsx";
import { dryRun, isAsShown, startPlan } from "../plans/plan-requests.ts";
import { Tasks } from "../plans/tasks.tsx";
import { planLink } from "../route.ts";
import { Fields } from "../start/fields.tsx";
import { fieldAtFault, optionsOf, type Settings, useConfigured } from "../start/settings.ts";

interface Entered extends Settings, Pick<PlanOptions, "file" | "text" | "agent" | "branch" | "anyOrder"> {
  readonly parallel?: string;
}

function planOptionsOf(entered: Entered, agent: string | undefined): PlanOptions {
  const { cwd, base, budget, check, review, approve, onLimit, sandbox = false } = optionsOf(entered);
  const [file, branch, parallel] = [entered.file, entered.branch, entered.parallel].map(
    (text) => text?.trim() || undefined,
  );
  const source = file === undefined ? { text: entered.text ?? "" } : { file };
  const order = { anyOrder: entered.anyOrder, parallel: parallel === undefined ? undefined : Number(parallel) };
  return { ...source, ...order, agent, branch, cwd, base, budget, check, review, approve, onLimit, sandbox };
}

const showWhole = (element: HTMLElement | null): void => element?.scrollIntoView({ block: "nearest" });

export function StartPlan(): ReactNode {
  const [query, action] = [useQuery(agentsQuery), useAction()];
  const installed = query.data?.agents.flatMap(({ name, installed: isThere }) => (isThere ? name : [])) ?? [];
  const [entered, setEntered] = useDraft<Entered>("plan", { unattended: true });
  const agent = installed.find((name) => name === entered.agent) ?? installed[0];
  const options = planOptionsOf(entered, agent);
  const configured = useConfigured(agent, { ...options, worktree: true });
  const [tried, setTried] = useState<{ readonly asked: string; readonly plan?: Plan }>();
  const isCurrent = tried?.asked === JSON.stringify(options);
  const shown = isCurrent ? tried.plan : undefined;
  const text = (name: "file" | "text" | "agent" | "branch" | "parallel") => ({
    value: entered[name] ?? "",
    onChange: ({ target }: { target: { value: string } }) => setEntered({ ...entered, [name]: target.value }),
  });

  async function show(): Promise<Plan> {
    const asked = JSON.stringify(options);
    if (!isCurrent) setTried({ asked });
    const plan = await dryRun(options);
    setTried({ asked, plan });
    return plan;
  }
  async function start(): Promise<void> {
    const plan = await show();
    if (!isAsShown(plan, shown!))
      throw new Error("The plan has changed since you read it, so it was not started. Read it again.");
    const { id } = await startPlan(options, plan);
    if (location.hash === "#/plan") location.hash = planLink(id);
  }

  return (
    <Stack maw="60rem">
      <Group>
        <Heading>Start a plan</Heading>
        <Anchor href="#/new" fz="sm">
          Start one task instead
        </Anchor>
      </Group>
      <Quiet>Each task runs unattended in a worktree of its own, and lands as one commit on one branch.</Quiet>
      <TextInput label="File" placeholder="a list of tasks in Markdown, such as TODO.md" {...text("file")} />
      {options.file === undefined && (
        <Textarea
          label="Or its text"
          rows={6}
          resize="vertical"
          placeholder={"- [ ] The first task\n- [ ] The second"}
          {...text("text")}
        />
      )}
      <div className="fields">
        <Loaded query={query} what="the agents">
          {() => <NativeSelect label="Agent" data={installed} {...text("agent")} value={agent ?? ""} />}
        </Loaded>
        <TextInput label="Branch" placeholder="agentctl/ and the file's name" {...text("branch")} />
        <TextInput
          label="Tasks at a time"
          placeholder={String(DEFAULT_PARALLEL)}
          inputMode="numeric"
          {...text("parallel")}
        />
      </div>
      <Checkbox
        label="Any order"
        description="No task waits for the one before it, unless it says so."
        checked={entered.anyOrder ?? false}
        onChange={({ target }) => setEntered({ ...entered, anyOrder: target.checked })}
      />
      <Fields
        isPlan
        settings={entered}
        onChange={setEntered}
        installed={installed}
        configured={configured}
        atFault={isCurrent && action.error ? fieldAtFault(action.error, entered) : undefined}
      />
      <div>
        <ActionButton size="sm" variant={shown ? "default" : "filled"} action={action} does={show}>
          Show the dry run
        </ActionButton>
      </div>
      {shown && (
        <Stack component="section" aria-label="Dry run" gap="xs" ref={showWhole}>
          <Heading order={2}>
            It would land on {readable(shown.branch)}, which begins at {shortCommit(shown.base)}
          </Heading>
          <Tasks plan={shown} />
          <div>
            <ActionButton size="sm" variant="filled" action={action} does={start}>
              Start the plan
            </ActionButton>
          </div>
        </Stack>
      )}
      <Failure error={action.error} />
    </Stack>
  );
}

import { Checkbox, Group, NativeSelect, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { APPROVE_MODES, type ApproveMode } from "../../../machines/domain/approval.ts";
import { useDraft } from "../data/drafts.ts";
import { agentsQuery } from "../data/queries.ts";
import { run } from "../data/start.ts";
import { Composer } from "../parts/composer.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { Heading, Problem } from "../parts/state.tsx";
import { comparisonLink, conversationLink } from "../route.ts";

interface Settings {
  readonly agents?: readonly string[];
  readonly cwd?: string;
  readonly approve?: ApproveMode;
  readonly check?: string;
  readonly review?: string;
  readonly budget?: string;
  readonly onLimit?: string;
  readonly worktree?: boolean;
  readonly sandbox?: boolean;
}

const MODES: Record<ApproveMode, string> = {
  none: "deny everything",
  reads: "allow reads, deny the rest",
  ask: "allow reads, ask for the rest",
  edits: "allow reads and edits, ask for the rest",
  all: "allow everything",
};
const AS_CONFIGURED = { value: "", label: "as configured" };

export function Start(): ReactNode {
  const query = useQuery(agentsQuery);
  const installed = query.data?.agents.flatMap(({ name, installed: isThere }) => (isThere ? name : [])) ?? [];
  const [settings, setSettings] = useDraft<Settings>("settings", {});
  const { agents: chosen = installed.slice(0, 1), ...shared } = settings;
  const agents = chosen.filter((name) => installed.includes(name));
  const text = (name: "cwd" | "approve" | "check" | "review" | "budget" | "onLimit") => ({
    value: settings[name] ?? "",
    onChange: ({ target }: { target: { value: string } }) =>
      setSettings({ ...settings, [name]: target.value || undefined }),
  });
  const flag = (name: "worktree" | "sandbox") => ({
    checked: settings[name] ?? false,
    onChange: ({ target }: { target: { checked: boolean } }) =>
      setSettings({ ...settings, [name]: target.checked || undefined }),
  });

  async function start(prompt: string): Promise<void> {
    if (agents.length === 0) throw new Error("Choose an agent.");
    const handles = (await run(agents.map((agent) => ({ ...shared, agent, prompt })))).map((job) => job.conversation);
    if (location.hash === "#/new")
      location.hash = handles.length > 1 ? comparisonLink(handles) : conversationLink(handles[0]!);
  }

  return (
    <>
      <Heading>Start a task</Heading>
      <Composer name="prompt" label="Prompt" verb="Start" rows={6} onSend={start}>
        <Loaded query={query} what="the agents">
          {() =>
            installed.length === 0 ? (
              <Problem>No agent is installed. `agentctl agents catalog` lists those that need no config.</Problem>
            ) : (
              <Checkbox.Group
                label="Agents"
                description="Several work side by side, each in a worktree, for you to compare."
                value={agents}
                onChange={(names) => setSettings({ ...settings, agents: names })}
              >
                <Group mt={6}>
                  {installed.map((name) => (
                    <Checkbox key={name} value={name} label={name} />
                  ))}
                </Group>
              </Checkbox.Group>
            )
          }
        </Loaded>
        <div className="fields">
          <TextInput label="Directory" placeholder="where agentctl web was run" {...text("cwd")} />
          <NativeSelect
            label="Approvals"
            data={[AS_CONFIGURED, ...APPROVE_MODES.map((value) => ({ value, label: `${value}: ${MODES[value]}` }))]}
            {...text("approve")}
          />
          <TextInput label="Check" placeholder="a command that must pass, such as npm test" {...text("check")} />
          <TextInput label="Reviewer" placeholder="an agent that must approve the work" {...text("review")} />
          <TextInput
            label="Budget in USD"
            placeholder="for each agent's tree"
            inputMode="decimal"
            {...text("budget")}
          />
          <NativeSelect
            label="At a usage limit"
            data={[
              AS_CONFIGURED,
              "fail",
              "wait",
              ...installed.map((value) => ({ value, label: `hand over to ${value}` })),
            ]}
            {...text("onLimit")}
          />
        </div>
        <Checkbox
          label="Worktree"
          description="It works in a checkout of its own, and you apply its changes."
          {...flag("worktree")}
        />
        <Checkbox
          label="Sandbox"
          description="It can write only its directory, and reach only listed hosts."
          {...flag("sandbox")}
        />
      </Composer>
    </>
  );
}

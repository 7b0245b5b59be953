import { Anchor, Checkbox, Group, NativeSelect } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useDraft } from "../data/drafts.ts";
import { agentsQuery } from "../data/queries.ts";
import { run } from "../data/start.ts";
import { Composer } from "../parts/composer.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { Heading, Problem } from "../parts/state.tsx";
import { comparisonLink, conversationLink } from "../route.ts";
import { Fields } from "../start/fields.tsx";
import { fieldAtFault, optionsOf, type Settings, type TextName, useConfigured } from "../start/settings.ts";

const ATTEMPTS = ["once", "twice", "3 times", "4 times"].map((times, index) => ({
  value: String(index + 1),
  label: `Each works on it ${times}`,
}));

export function Start(): ReactNode {
  const query = useQuery(agentsQuery);
  const installed = query.data?.agents.flatMap(({ name, installed: isThere }) => (isThere ? name : [])) ?? [];
  const [settings, setSettings] = useDraft<Settings>("settings", {});
  const [atFault, setAtFault] = useState<TextName>();
  const { agents: ticked = installed.slice(0, 1), attempts = 1 } = settings;
  const chosen = ticked.filter((name) => installed.includes(name));
  const [agents, options] = [chosen.flatMap((name) => Array<string>(attempts).fill(name)), optionsOf(settings)];
  const configured = useConfigured(agents[0], { ...options, worktree: options.worktree ?? agents.length > 1 });

  async function start(prompt: string): Promise<void> {
    setAtFault(undefined);
    if (agents.length === 0) throw new Error("Choose an agent.");
    const jobs = await run(agents.map((agent) => ({ ...options, agent, prompt }))).catch((error: Error) => {
      setAtFault(fieldAtFault(error, settings));
      throw error;
    });
    const handles = jobs.map((job) => job.conversation);
    if (location.hash === "#/new")
      location.hash = handles.length > 1 ? comparisonLink(handles) : conversationLink(handles[0]!);
  }

  return (
    <>
      <Group>
        <Heading>Start a task</Heading>
        <Anchor href="#/plan" fz="sm">
          Start a plan instead
        </Anchor>
      </Group>
      <Composer name="prompt" label="Prompt" verb="Start" rows={6} onSend={start}>
        <Loaded query={query} what="the agents">
          {() =>
            installed.length === 0 ? (
              <Problem>No agent is installed. `agentctl agents catalog` lists those that need no config.</Problem>
            ) : (
              <Checkbox.Group
                label="Agents"
                description="Several work side by side, each in a worktree, for you to compare."
                value={chosen}
                onChange={(names) => setSettings({ ...settings, agents: names })}
              >
                <Group mt={6}>
                  {installed.map((name) => (
                    <Checkbox key={name} value={name} label={name} />
                  ))}
                  <NativeSelect
                    size="xs"
                    aria-label="Attempts"
                    data={ATTEMPTS}
                    value={attempts}
                    onChange={({ target }) => setSettings({ ...settings, attempts: Number(target.value) })}
                  />
                </Group>
              </Checkbox.Group>
            )
          }
        </Loaded>
        <Fields
          settings={settings}
          onChange={(next) => (setAtFault(undefined), setSettings(next))}
          installed={installed}
          configured={configured}
          atFault={atFault}
        />
      </Composer>
    </>
  );
}

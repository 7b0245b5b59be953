import { Group, NativeSelect, TextInput, Title } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { APPROVE_MODES } from "../../../machines/domain/approval.ts";
import type { AgentInfo } from "../../api/records.ts";
import { startJob } from "../api.ts";
import { useLive } from "../hooks.ts";
import { Composer } from "../parts/composer.tsx";
import { Problem } from "../parts/state.tsx";

export function Start(): ReactNode {
  const agents = useLive<{ agents: AgentInfo[] }>("/agents", 10_000).data?.agents.flatMap(({ name, installed }) =>
    installed ? name : [],
  );
  const [chosen, setChosen] = useState<{ agent?: string; cwd?: string; approve?: string }>({});
  const field = (name: keyof typeof chosen) => ({
    onChange: ({ target }: { target: { value: string } }) =>
      setChosen({ ...chosen, [name]: target.value || undefined }),
  });
  async function start(prompt: string): Promise<void> {
    location.hash = `#/c/${(await startJob({ ...chosen, agent: chosen.agent ?? agents?.[0], prompt })).conversation}`;
  }
  return (
    <>
      <Title order={1} size="h4">
        Start a conversation
      </Title>
      <Problem>
        {agents?.length === 0
          ? "No agent is installed. `agentctl agents catalog` lists those that need no config."
          : undefined}
      </Problem>
      <Group gap="xs">
        <NativeSelect label="Agent" data={agents} {...field("agent")} />
        <NativeSelect
          label="Approvals"
          data={[{ value: "", label: "as configured" }, ...APPROVE_MODES]}
          {...field("approve")}
        />
        <TextInput label="Directory" placeholder="where agentctl web was run" flex="1 1 14rem" {...field("cwd")} />
      </Group>
      <Composer label="Prompt" verb="Start" rows={6} onSend={start} />
    </>
  );
}

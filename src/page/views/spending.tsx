import { Table, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import type { Spending as Row } from "../../api/records.ts";
import { costOf } from "../../api/tree.ts";
import { useLive } from "../hooks.ts";

const tokens = (count: number | null): string => count?.toLocaleString("en") ?? "-";

export function Spending(): ReactNode {
  const rows = useLive<{ agents: Row[] }>("/spending", 5000).data?.agents ?? [];
  const body = rows.map(({ agent, jobs, unpriced, usage }) => [
    agent,
    costOf(usage),
    jobs,
    unpriced,
    tokens(usage.inputTokens),
    tokens(usage.outputTokens),
  ]);
  return (
    <>
      <Title order={1} size="h4">
        Cost by agent
      </Title>
      <Text size="sm" c="dimmed">
        Of every stored job, as its agent reported it. A dash is unknown, which is not zero.
      </Text>
      <Table
        striped
        maw="50rem"
        data={{ head: ["Agent", "Cost", "Jobs", "With no cost", "Tokens in", "Tokens out"], body }}
      />
    </>
  );
}

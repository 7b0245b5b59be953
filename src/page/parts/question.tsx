import { Anchor, Button, Group, Paper, Stack, Text } from "@mantine/core";
import { useTimeout } from "@mantine/hooks";
import { type ReactNode, useState } from "react";
import type { Answer, Approval } from "../../../machines/domain/approval.ts";
import { revealed } from "../../text/safe.ts";
import { post } from "../api.ts";
import { useAction } from "../hooks.ts";
import { Content, Exact, hasDiff } from "./content.tsx";
import { Problem } from "./state.tsx";

/** A click that was meant for what stood here a moment ago must not allow this. */
const SETTLING_TIME = 400;

export function Question({ approval }: { approval: Approval }): ReactNode {
  const { id, conversation, depth, kind, summary, command, input, content, cwd } = approval;
  const { busy, error, run } = useAction();
  const [settled, setSettled] = useState(false);
  useTimeout(() => setSettled(true), SETTLING_TIME, { autoInvoke: true });
  // It stays on show until the inbox has been read again.
  const [answered, setAnswered] = useState(false);
  const answer = (given: Answer) => () =>
    run(() => post(`/approvals/${id}`, { answer: given }).then(() => setAnswered(true)));
  const plain = JSON.stringify(input) === JSON.stringify({ command }) || input === null;
  return (
    <Paper
      component="section"
      withBorder
      p="sm"
      radius="sm"
      className="question"
      aria-label={`Request from ${conversation}`}
    >
      <Stack gap="xs">
        <Text size="sm">
          <Anchor href={`#/c/${conversation}`} fw={600} inherit>
            {conversation}
          </Anchor>{" "}
          at depth {depth} asks to {kind.replace("other", "use a tool")}
          <Text span inherit c="dimmed">
            {" "}
            in {revealed(cwd)}
          </Text>
        </Text>
        <Exact value={command ?? summary.replace(/^\[.*?\] /, "")} />
        <Content items={content} />
        {!plain && !hasDiff(content) && <Exact value={input} />}
        <Problem>{error}</Problem>
        <Group gap="xs">
          <Button size="xs" disabled={busy || answered || !settled} onClick={answer("allow")}>
            Allow once
          </Button>
          <Button size="xs" variant="default" disabled={busy || answered} onClick={answer("deny")}>
            Deny
          </Button>
        </Group>
      </Stack>
    </Paper>
  );
}

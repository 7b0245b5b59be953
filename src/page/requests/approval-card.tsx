import { Group, Stack, Text, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { isRecord } from "../../../adapters/wire/message.ts";
import type { Approval, ApprovalKind, Decision } from "../../../machines/domain/approval.ts";
import { describePrice, type Price } from "../../../machines/domain/money.ts";
import { directoryIn, planIn } from "../../text/approval-details.ts";
import { useDraft } from "../data/drafts.ts";
import { path, post } from "../data/http.ts";
import { conversationQuery } from "../data/queries.ts";
import { ActionButton, useAction, useArmed } from "../parts/action.tsx";
import { Content, RestOfInput } from "../parts/content.tsx";
import { Exact } from "../parts/exact.tsx";
import { Handle } from "../parts/handle.tsx";
import { Message } from "../parts/message.tsx";
import { Prose } from "../parts/prose.tsx";
import { readable } from "../parts/readable.ts";
import { Card, type CardProps } from "./card.tsx";
import { withoutLabel } from "./resolution.ts";

const WANTS: Partial<Record<ApprovalKind, string>> = {
  execute: "run a command",
  switch_mode: "go ahead with a plan",
  other: "use a tool",
  tests: "change tests",
};

/** A launch is filed under the agent that would start. The one that asks is above it. */
function LaunchHeadline({ conversation, input }: Approval): ReactNode {
  const { data } = useQuery({ ...conversationQuery(conversation), staleTime: Infinity });
  const price = isRecord(input) && isRecord(input.price) ? (input.price as unknown as Price) : undefined;
  return (
    <>
      {data?.parent ? <Handle id={data.parent} /> : "A caller"} asks to start <Handle id={conversation} />
      {price && `, at ${describePrice(price)}`}
    </>
  );
}

function Details({ approval }: { approval: Approval }): ReactNode {
  const { kind, summary, command, input, content, besides } = approval;
  const [plan, directory] = [planIn(approval), directoryIn(approval)];
  // A launch's summary has all of its input, unless the prompt is long.
  const inSummary =
    kind === "launch" && isRecord(input)
      ? Object.values(input).filter((value) => typeof value !== "string" || summary.includes(value))
      : [];
  return (
    <>
      <Exact value={command ?? withoutLabel(summary)} isCommand />
      <Text size="xs" className="mono">
        in {readable(directory)}
      </Text>
      {besides && <div className="notice">Besides: {readable(besides.join("; "))}</div>}
      {plan === undefined ? <Content items={content} /> : <Prose text={readable(plan)} />}
      <RestOfInput input={input} content={content} shown={[command, directory, plan, ...inSummary]} />
    </>
  );
}

export function ApprovalCard({ request: approval, pending, position }: CardProps<Approval>): ReactNode {
  const { id, job, conversation, kind, always, host } = approval;
  const [action, armed] = [useAction({ once: true }), useArmed(position)];
  const [reason, setReason] = useDraft(`reason ${id}`, "");
  const answer = (decision: Exclude<Decision, string>) => () => post(path`/approvals/${id}`, decision);
  const button = (label: string, decision: Exclude<Decision, string>, variant?: string): ReactNode => (
    <ActionButton variant={variant ?? "default"} disabled={!armed} action={action} does={answer(decision)}>
      {label}
    </ActionButton>
  );
  const controls = (
    <Stack gap="xs">
      <Group gap="xs">
        {button("Allow once", { answer: "allow" }, "filled")}
        {button("Deny", { answer: "deny", reason })}
        <TextInput
          size="xs"
          flex="1 1 12rem"
          aria-label="Reason for a denial"
          placeholder="Reason for a denial, which the agent is told"
          value={reason}
          onChange={({ target }) => setReason(target.value)}
          onKeyDown={({ key, nativeEvent }) =>
            key === "Enter" &&
            !nativeEvent.isComposing &&
            !action.blocked &&
            action.run(answer({ answer: "deny", reason }))
          }
        />
      </Group>
      {always !== undefined && (
        <Group gap="xs" wrap="nowrap" justify="space-between">
          <Text size="xs" c="dimmed">
            Always also allows, for this task: <Message>{readable(always)}</Message>
          </Text>
          <div className="apart">{button("Always", { answer: "allow", always: true })}</div>
        </Group>
      )}
    </Stack>
  );
  const headline =
    kind === "launch" ? (
      <LaunchHeadline {...approval} />
    ) : (
      <>
        <Handle id={conversation} job={job} /> asks to {host ? "reach a host" : (WANTS[kind] ?? kind)}
      </>
    );
  return (
    <Card request={approval} pending={pending} action={action} headline={headline} controls={controls}>
      <Details approval={approval} />
    </Card>
  );
}

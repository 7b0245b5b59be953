import { Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import type { Approval } from "../../../machines/domain/approval.ts";
import { Question } from "../parts/question.tsx";

export function Inbox({ approvals }: { approvals: readonly Approval[] }): ReactNode {
  return (
    <>
      <Title order={1} size="h4">
        Inbox
      </Title>
      {approvals.length === 0 && <Text c="dimmed">Nothing waits for an answer.</Text>}
      {approvals.map((approval) => (
        <Question key={approval.id} approval={approval} />
      ))}
    </>
  );
}

import { Alert, Badge, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import { Message } from "./message.tsx";

const COLOURS: Readonly<Record<string, string>> = {
  running: "blue",
  working: "blue",
  checking: "blue",
  landing: "blue",
  landed: "green",
  ready: "blue",
  waiting: "cyan",
  asking: "orange",
  edited: "orange",
  dormant: "orange",
  blocking: "red",
  completed: "green",
  passed: "green",
  best: "green",
  adopted: "green",
  failed: "red",
  timeout: "red",
  declined: "red",
  interrupted: "red",
  lost: "red",
};

export function State({ children: state }: { children: string }): ReactNode {
  return (
    <Badge variant="light" size="sm" tt="none" miw="max-content" color={COLOURS[state] ?? "gray"}>
      {state === "dormant" ? "needs Resume" : state.replace("_", " ")}
    </Badge>
  );
}

export function Problem({ children: message }: { children: string | undefined }): ReactNode {
  return (
    message && (
      <Alert color="red" p="xs" className="problem">
        <Message>{message}</Message>
      </Alert>
    )
  );
}

function bringIntoView(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}

/** Why what the person has just asked for has failed. */
export function Failure({ error }: { error: Error | null }): ReactNode {
  return (
    error && (
      <div ref={bringIntoView} className="failure">
        <Problem>{error.message}</Problem>
      </div>
    )
  );
}

export function Quiet({ children }: { children: ReactNode }): ReactNode {
  return (
    <Text size="sm" c="dimmed">
      {children}
    </Text>
  );
}

export function Heading({ children, order = 1 }: { children: ReactNode; order?: 1 | 2 }): ReactNode {
  return (
    <Title order={order} size={order === 1 ? "h4" : "h5"}>
      {children}
    </Title>
  );
}

import { Alert, Badge } from "@mantine/core";
import type { ReactNode } from "react";

const COLOURS: Readonly<Record<string, string>> = {
  running: "blue",
  working: "blue",
  ready: "blue",
  waiting: "cyan",
  asking: "orange",
  completed: "green",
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
      {state.replace("_", " ")}
    </Badge>
  );
}

export function Problem({ children: message }: { children: string | undefined }): ReactNode {
  return (
    message && (
      <Alert color="red" p="xs">
        {message}
      </Alert>
    )
  );
}

import { Button, Group, Paper, Stack, Text, TextInput, Title } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { LearnedRule } from "../../api/records.ts";
import { revealed } from "../../text/safe.ts";
import { post } from "../api.ts";
import { useAction, useLive } from "../hooks.ts";
import { Exact } from "../parts/content.tsx";
import { Problem, State } from "../parts/state.tsx";

function Rule({ rule }: { rule: LearnedRule }): ReactNode {
  const { id, name, kind, project, state, evidence, action, matches, lacking, version, versions, file, audit } = rule;
  const { busy, error, run } = useAction();
  const [reason, setReason] = useState("");
  const button = (label: string, step: string, body?: object, variant = "default"): ReactNode => (
    <Button
      key={label}
      size="xs"
      variant={variant}
      disabled={busy}
      onClick={() => run(() => post(`/rules/${id}/${step}`, body))}
    >
      {label}
    </Button>
  );
  const inForce = versions[version - 1];
  const proposed = matches.filter((match) => !inForce?.matches.includes(match));
  const others =
    versions.length === 0 || state === "rejected"
      ? []
      : Array.from({ length: versions.length + 1 }, (_, index) => index).filter((other) => other !== version);
  return (
    <Paper component="section" withBorder p="sm" radius="sm" aria-label={id}>
      <Stack gap="xs">
        <Group gap="xs">
          <Text fw={600}>
            {kind}: {revealed(name)}
          </Text>
          <State>{state}</State>
          <Text size="xs" c="dimmed">
            {id} in {revealed(project)}
          </Text>
        </Group>
        <Text size="sm">
          {evidence.allowed} allowed and {evidence.denied} denied, in {evidence.conversations} of its conversations.
          {state === "observing" && ` Not ready: ${lacking}.`}
        </Text>
        {inForce && (
          <>
            <Text size="sm">
              Version {version} is in force, from {file}. It will {inForce.action} exactly:
            </Text>
            <Exact value={inForce.matches.join("\n")} />
          </>
        )}
        {proposed.length > 0 && (
          <>
            <Text size="sm">Adopted, it would {action} exactly:</Text>
            <Exact value={proposed.join("\n")} />
          </>
        )}
        <Problem>{error}</Problem>
        <Group gap="xs">
          {lacking === null && state !== "rejected" && button("Adopt", "adopt", {}, "filled")}
          {others.map((other) =>
            button(other === 0 ? "Roll back to none" : `Go to version ${other}`, "rollback", { version: other }),
          )}
          {(state === "rejected" || (state === "rolled_back" && version === 0)) && button("Reopen", "reopen")}
          {version === 0 && state !== "rejected" && (
            <>
              <TextInput
                size="xs"
                aria-label="Reason"
                placeholder="Reason"
                value={reason}
                onChange={({ target }) => setReason(target.value)}
              />
              {button("Reject", "reject", { reason })}
            </>
          )}
        </Group>
        <details>
          <summary>Audit trail</summary>
          <Exact
            value={audit
              .map((step) => `${step.at}  ${step.step} → ${step.state}, version ${step.version}  ${step.detail ?? ""}`)
              .join("\n")}
          />
        </details>
      </Stack>
    </Paper>
  );
}

export function Rules(): ReactNode {
  const rules = useLive<{ rules: LearnedRule[] }>("/rules", 5000).data?.rules;
  const { busy, error, run } = useAction();
  return (
    <>
      <Group justify="space-between">
        <Title order={1} size="h4">
          Learned rules
        </Title>
        <Button size="xs" variant="light" disabled={busy} onClick={() => run(() => post("/rules/scan"))}>
          Scan new answers
        </Button>
      </Group>
      <Problem>{error}</Problem>
      {rules?.length === 0 && (
        <Text c="dimmed">Answers that you keep giving become proposals here. None is a rule until you adopt it.</Text>
      )}
      {rules?.map((rule) => (
        <Rule key={rule.id} rule={rule} />
      ))}
    </>
  );
}

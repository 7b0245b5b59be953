import { Group, Paper, Stack, Text, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import type { LearnedRule } from "../../api/records.ts";
import { counted } from "../../text/changes.ts";
import { readAgain } from "../data/client.ts";
import { useDraft } from "../data/drafts.ts";
import { path, post } from "../data/http.ts";
import { ActionButton, useAction, useArmed } from "../parts/action.tsx";
import { confirm } from "../parts/confirm.tsx";
import { Exact } from "../parts/exact.tsx";
import { readable } from "../parts/readable.ts";
import { Failure, Problem, State } from "../parts/state.tsx";

function Listed({ children, items }: { children: ReactNode; items: readonly string[] }): ReactNode {
  return (
    items.length > 0 && (
      <>
        <Text size="sm">{children}</Text>
        <Exact value={items.join("\n")} />
      </>
    )
  );
}

function InForce({ edited, versions, version, file }: LearnedRule): ReactNode {
  const adopted = versions[version - 1];
  if (edited?.problem) return <Problem>{`Version ${version} is not in force: ${edited.problem}`}</Problem>;
  if (edited)
    return (
      <Listed items={edited.rules.length > 0 ? edited.rules : ["nothing"]}>
        Its file has been edited, and the file is what holds. It says:
      </Listed>
    );
  return (
    adopted && (
      <Listed items={adopted.matches}>
        Version {version} is in force, from {file}. It will {adopted.action} exactly:
      </Listed>
    )
  );
}

export function Rule({ rule, position }: { rule: LearnedRule; position: number }): ReactNode {
  const { id, name, kind, project, state, evidence, matches, lacking, version, versions, edited, proposal, audit } =
    rule;
  const [action, armed] = [useAction(), useArmed([position, proposal, version, state])];
  const [reason, setReason] = useDraft(`reason ${id}`, "");
  async function change(step: string, body?: object): Promise<void> {
    if (step === "reject" && reason.trim() === "")
      throw new Error("Say why you reject it. The audit trail keeps that.");
    await post(path`/rules/${id}/${step}`, body).finally(() => readAgain("seldom"));
  }
  async function goTo(other: number): Promise<void> {
    const { action: answer, matches: exactly } = versions[other - 1] ?? {};
    const question = {
      title: `Put version ${other} in force?`,
      text: `It will ${answer} exactly:`,
      verb: "Put it in force",
    };
    if (!exactly || (await confirm({ ...question, details: <Exact value={exactly.join("\n")} /> })))
      await change("rollback", { version: other });
  }
  const button = (label: string, does: () => Promise<void>, variant = "default"): ReactNode => (
    <ActionButton key={label} variant={variant} disabled={!armed} action={action} does={does}>
      {label}
    </ActionButton>
  );
  const isAdoptable = lacking === null && state !== "rejected";
  const allVersions =
    versions.length === 0 || state === "rejected"
      ? []
      : Array.from({ length: versions.length + 1 }, (_, index) => index);
  const labelFor = (other: number): string =>
    other === 0 ? "Roll back to none" : `${other === version ? "Restore" : "Go to"} version ${other}`;
  return (
    <Paper component="article" withBorder p="sm" radius="sm" aria-label={id} className="row" tabIndex={-1}>
      <Stack gap="xs">
        <Group gap="xs">
          <Text fw={600}>
            {kind}: {readable(name)}
          </Text>
          <State>{edited ? "edited" : version > 0 ? "adopted" : state}</State>
          <Text size="xs" c="dimmed">
            {id} in {readable(project)}
          </Text>
        </Group>
        <Text size="sm">
          {evidence.allowed} allowed and {evidence.denied} denied, in {counted(evidence.conversations, "conversation")}.
          {lacking !== null && ` ${state === "observing" ? "Not ready" : "Nothing to adopt"}: ${lacking}.`}
        </Text>
        <InForce {...rule} />
        {isAdoptable ? (
          <Listed items={matches}>Adopted, it would {rule.action} exactly:</Listed>
        ) : (
          <Listed items={matches.filter((match) => !versions[version - 1]?.matches.includes(match))}>
            Your answers were about:
          </Listed>
        )}
        <Group gap="xs">
          {isAdoptable && button("Adopt", () => change("adopt", { proposal }), "filled")}
          {allVersions
            .filter((other) => other !== version || edited)
            .map((other) => button(labelFor(other), () => goTo(other)))}
          {(state === "rejected" || (state === "rolled_back" && version === 0)) &&
            button("Reopen", () => change("reopen"))}
          {version === 0 && state !== "rejected" && (
            <>
              <TextInput
                size="xs"
                aria-label="Reason"
                placeholder="Reason to reject it"
                value={reason}
                onChange={({ target }) => setReason(target.value)}
              />
              {button("Reject", () => change("reject", { reason }))}
            </>
          )}
        </Group>
        <Failure error={action.error} />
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

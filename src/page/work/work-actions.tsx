import { Alert, Group } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Conversation, Job } from "../../api/records.ts";
import type { ApplyOptions } from "../../api/requests/changes.ts";
import { counted } from "../../text/changes.ts";
import { readAgain } from "../data/client.ts";
import type { Diff } from "../data/queries.ts";
import { type Action, ActionButton, useArmed } from "../parts/action.tsx";
import { Message } from "../parts/message.tsx";
import { Failure } from "../parts/state.tsx";
import { isWritten, sendComments, useComments } from "./comments.tsx";
import { agreesDespiteRivals, agreesToRevert, apply, discard, land, undo, update } from "./work-requests.ts";

/** A refusal names the flags that get past it, and each of those is a button. */
const WAYS_ON: readonly (readonly [flag: string, label: string, ApplyOptions])[] = [
  ["--markers", "With conflict markers", { markers: true }],
  ["--mine", "Keep mine", { conflicts: "mine" }],
  ["--theirs", "Take theirs", { conflicts: "theirs" }],
  ["with --force", "Apply all the same", { force: true }],
];

interface Props {
  readonly conversation: Conversation;
  /** The turn that Undo is for. */
  readonly turn: Job | undefined;
  /** The conversation's changes, if it is those that are on show. */
  readonly shown: Diff | undefined;
  /** With none, all files are applied. */
  readonly chosen: readonly string[];
  readonly rivals: readonly string[];
  /** It is the result that a comparison ranks first, or there is no other. */
  readonly favoured: boolean;
  readonly action: Action;
}

export function WorkActions({ conversation, turn, shown, chosen, rivals, favoured, action }: Props): ReactNode {
  const { id, worktree, discarded, inCheckout, landed } = conversation;
  const armed = useArmed(shown?.version);
  const [report, setReport] = useState<readonly string[]>([]);
  const [refused, setRefused] = useState<ApplyOptions>();
  const comments = useComments(id).filter(isWritten);
  const isEmpty = shown?.files.length === 0;

  async function tryToApply(options: ApplyOptions): Promise<string[]> {
    try {
      return await apply(id, options, options.revert ?? isEmpty);
    } catch (error) {
      setRefused(options);
      throw error;
    }
  }
  const applyShown = async (): Promise<string[]> =>
    isEmpty || (await agreesDespiteRivals(id, rivals, "Apply"))
      ? tryToApply({ version: shown!.version, paths: chosen.length > 0 ? chosen : undefined })
      : [];
  const revert = async (): Promise<string[]> => ((await agreesToRevert(id)) ? tryToApply({ revert: true }) : []);

  function button(label: string, work: () => Promise<readonly string[] | void>, more?: object): ReactNode {
    async function does(): Promise<void> {
      setReport([]);
      setRefused(undefined);
      setReport((await work().finally(() => readAgain("seldom", "live"))) ?? []);
    }
    return (
      <ActionButton key={label} action={action} does={does} {...more}>
        {label}
      </ActionButton>
    );
  }
  const named = (verb: string) => ({ "aria-label": `${verb} ${id}` });
  const main = { variant: favoured ? "filled" : "default", disabled: !armed };
  const ways = refused ? WAYS_ON.filter(([flag]) => action.error?.message.includes(flag)) : [];
  const canApply = (worktree ?? discarded) && shown;
  return (
    <>
      <Group gap="xs" tabIndex={-1}>
        {canApply && !isEmpty && chosen.length === 0 && button("Apply", applyShown, { ...main, ...named("Apply") })}
        {canApply && chosen.length > 0 && button(`Apply ${counted(chosen.length, "chosen file")}`, applyShown, main)}
        {canApply && isEmpty && inCheckout?.pending ? button("Take it out of your checkout", applyShown, main) : null}
        {worktree &&
          shown &&
          !isEmpty &&
          !landed &&
          button("Land", () => land(id, rivals), { ...named("Land"), disabled: !armed })}
        {comments.length > 0 &&
          button(`Send ${counted(comments.length, "comment")}`, () => sendComments(id, comments), { variant: "light" })}
        {inCheckout && button("Take out the last apply", revert)}
        {worktree && button("Update", () => update(id), named("Update"))}
        {turn &&
          !discarded &&
          button(`${turn.undone ? "Redo" : "Undo"} turn ${turn.turn}`, () => undo(conversation, turn))}
        {worktree && button("Discard", () => discard(id), named("Discard"))}
      </Group>
      <Failure error={action.error} />
      {ways.length > 0 && (
        <Group gap="xs">
          {ways.map(([, label, more]) => button(label, () => tryToApply({ ...refused, ...more })))}
        </Group>
      )}
      {report.length > 0 && (
        <Alert color="green" p="xs" role="status" className="problem">
          <Message>{report.join("\n")}</Message>
        </Alert>
      )}
    </>
  );
}

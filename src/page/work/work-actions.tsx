import { Alert, Group } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Conversation, Job } from "../../api/records.ts";
import type { Results } from "../../api/requests.ts";
import { counted, shownName } from "../../text/changes.ts";
import { readAgain } from "../data/client.ts";
import { hasCode, path, post } from "../data/http.ts";
import { type Action, ActionButton, useArmed } from "../parts/action.tsx";
import { confirm } from "../parts/confirm.tsx";
import { Failure } from "../parts/state.tsx";

interface Props {
  readonly conversation: Conversation;
  /** The turn that Undo is for. */
  readonly turn: Job | undefined;
  readonly undone: boolean;
  /** The conversation's changes, if it is those that are on show. */
  readonly shown: Results["diff"] | undefined;
  /** It is the result that a comparison ranks first, or there is no other. */
  readonly favoured: boolean;
  readonly action: Action;
}

export function WorkActions({
  conversation: { id, worktree, discarded },
  turn,
  undone,
  shown,
  favoured,
  action,
}: Props): ReactNode {
  const armed = useArmed(shown?.version);
  const [report, setReport] = useState<readonly string[]>([]);

  const reporting = (work: () => Promise<readonly string[]>) => async (): Promise<void> => {
    setReport([]);
    setReport(await work().finally(() => readAgain("seldom")));
  };

  async function apply(markers?: boolean): Promise<string[]> {
    const { files, directory, marked, notes } = await post<Results["apply"]>(path`/conversations/${id}/apply`, {
      version: shown!.version,
      markers,
    });
    const done =
      files.length > 0
        ? `Applied ${counted(files.length, "file")} to ${directory}.`
        : `No file has changed in ${directory}.`;
    return [
      done,
      ...(marked.length > 0 ? [`Resolve the conflict markers in ${marked.map(shownName).join(", ")}.`] : []),
      ...notes,
    ];
  }

  async function discard(): Promise<string[]> {
    const text =
      "That closes the conversation and removes its worktree and branch. Its changes can still be read and applied.";
    if (!(await confirm({ title: `Discard ${id}?`, text, verb: "Discard" }))) return [];
    return [`Discarded ${id}.`, ...(await post<Results["discard"]>(path`/conversations/${id}/discard`)).notes];
  }

  const verb = undone ? "Redo" : "Undo";
  async function undo({ id: job, turn: number }: Job): Promise<string[]> {
    const text = `That changes files in ${worktree ? "its worktree" : "your checkout"}. Your own later edits stay, and it can be taken back.`;
    if (!(await confirm({ title: `${verb} turn ${number} of ${id}?`, text, verb }))) return [];
    const undoWith = (others?: "undo" | "keep") =>
      post<Results["undo"]>(path`/jobs/${job}/undo`, { undone: !undone, others });
    const { files, directory, notes } = await undoWith().catch(async (error: Error) => {
      if (!hasCode(error, "changes.unsure")) throw error;
      const listed = error.message.slice(0, error.message.lastIndexOf("\n"));
      const agreed = await confirm({ title: "Take these back too?", text: listed, verb: "Take them back" });
      return undoWith(agreed ? "undo" : "keep");
    });
    if (files.length === 0) return ["Nothing was changed.", ...notes];
    return [
      `${undone ? "Redid" : "Undid"} turn ${number}: ${counted(files.length, "file")} in ${directory}.`,
      ...notes,
    ];
  }

  // Where the turns add up to nothing, the checkout may still have one that was applied earlier.
  const canApply = (worktree || discarded) && shown && (shown.files.length > 0 || turn !== undefined);
  return (
    <>
      <Group gap="xs">
        {canApply && (
          <ActionButton
            variant={favoured ? "filled" : "default"}
            aria-label={`Apply ${id}`}
            disabled={!armed}
            action={action}
            does={reporting(apply)}
          >
            Apply
          </ActionButton>
        )}
        {worktree && (
          <ActionButton aria-label={`Discard ${id}`} action={action} does={reporting(discard)}>
            Discard
          </ActionButton>
        )}
        {turn && !discarded && (
          <ActionButton action={action} does={reporting(() => undo(turn))}>
            {verb} turn {turn.turn}
          </ActionButton>
        )}
        {canApply && hasCode(action.error, "changes.conflict") && action.error!.message.includes("--markers") && (
          <ActionButton action={action} does={reporting(() => apply(true))}>
            Apply with conflict markers
          </ActionButton>
        )}
      </Group>
      <Failure error={action.error} />
      {report.length > 0 && (
        <Alert color="green" p="xs" role="status" className="problem">
          {report.join("\n")}
        </Alert>
      )}
    </>
  );
}

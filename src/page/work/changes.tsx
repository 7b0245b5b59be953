import { NativeSelect } from "@mantine/core";
import { skipToken, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { sizeOf } from "../../../machines/domain/work.ts";
import type { Conversation, Job } from "../../api/records.ts";
import { describeInCheckout } from "../../api/status-facts.ts";
import { describeSize } from "../../text/changes.ts";
import { diffQuery } from "../data/queries.ts";
import { type Action, useAction } from "../parts/action.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { Failure, Quiet } from "../parts/state.tsx";
import { Check, Review } from "./check.tsx";
import { Files } from "./files.tsx";
import { WorkActions } from "./work-actions.tsx";

interface Props {
  readonly conversation: Conversation;
  /** Its own, oldest first. */
  readonly jobs: readonly Job[];
  readonly favoured?: boolean;
}

function SettledChanges({ conversation, jobs, favoured = true, action }: Props & { action: Action }): ReactNode {
  const [chosen, setChosen] = useState("");
  const lastJob = jobs.at(-1)!.id;
  const turns = jobs.filter(({ changes }) => changes?.files);
  const turn = turns.find(({ id }) => id === chosen) ?? turns.at(-1);
  const judged = jobs.findLast(({ id, check, review }) => (check ?? review) && (chosen === "" || chosen === id));
  const diff = useQuery(diffQuery(chosen || conversation.id, lastJob));
  const ofTurn = useQuery({ ...diffQuery(turn?.id ?? "", lastJob, "stat"), ...(!turn && { queryFn: skipToken }) });
  const choices = turns.map(({ id, turn: number, changes }) => ({
    value: id,
    label: `Turn ${number}: ${describeSize(changes!)}`,
  }));
  return (
    <>
      {turns.length > 1 && (
        <NativeSelect
          size="xs"
          maw="20rem"
          aria-label="Turns to show"
          data={[{ value: "", label: "All turns" }, ...choices]}
          value={chosen}
          onChange={({ target }) => setChosen(target.value)}
        />
      )}
      <WorkActions
        conversation={conversation}
        turn={ofTurn.data && turn}
        undone={ofTurn.data?.undone ?? false}
        shown={chosen === "" ? diff.data : undefined}
        favoured={favoured}
        action={action}
      />
      {judged?.check && <Check job={judged} check={judged.check} />}
      {judged?.review && <Review review={judged.review} />}
      <Loaded key={chosen} query={diff} what="the changes">
        {({ files, patch, notes }) => (
          <>
            <Quiet>
              {[
                files.length === 0 ? "No file has changed." : `${describeSize(sizeOf(files))}.`,
                conversation.applied ? "It has been applied." : describeInCheckout(conversation)?.concat("."),
                conversation.worktree &&
                  !conversation.applied &&
                  ofTurn.data?.undone &&
                  `Turn ${turn!.turn} is undone in the worktree. If your checkout has it, Apply takes it out there too.`,
                conversation.discarded && "Its worktree has been discarded.",
                ...notes,
              ]
                .filter(Boolean)
                .join(" ")}
            </Quiet>
            <Files files={files} patch={patch} />
          </>
        )}
      </Loaded>
    </>
  );
}

/** What a conversation has changed, its check, and what can be done with that. */
export function Changes(props: Props): ReactNode {
  // Kept here, so that a refusal stays on show when the turn that caused it takes the buttons away.
  const action = useAction();
  const atWork = props.jobs.find(({ settled }) => !settled);
  if (props.jobs.length === 0) return <Quiet>It has had no turn yet.</Quiet>;
  if (!atWork) return <SettledChanges {...props} action={action} />;
  return (
    <>
      <Quiet>Its changes can be read once it has finished.</Quiet>
      <Failure error={action.error} />
      {atWork.check && <Check job={atWork} check={atWork.check} />}
    </>
  );
}

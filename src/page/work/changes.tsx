import { NativeSelect, Text } from "@mantine/core";
import { keepPreviousData, skipToken, useQuery } from "@tanstack/react-query";
import { type ReactNode, useCallback, useState } from "react";
import { sizeOf } from "../../../machines/domain/work.ts";
import type { Conversation, Job } from "../../api/records.ts";
import { describeInCheckout } from "../../api/status-facts.ts";
import { counted, describeSize } from "../../text/changes.ts";
import { type Diff, diffQuery, standingQuery, verdictsQuery } from "../data/queries.ts";
import { type Action, useAction } from "../parts/action.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { Message } from "../parts/message.tsx";
import { Failure, Problem, Quiet } from "../parts/state.tsx";
import { Check, Review } from "./check.tsx";
import type { Goal } from "./file.tsx";
import { Files } from "./files.tsx";
import { WorkActions } from "./work-actions.tsx";

interface Props {
  readonly conversation: Conversation;
  /** Its own, oldest first. */
  readonly jobs: readonly Job[];
  /** The conversations that were given the same task. */
  readonly rivals: readonly string[];
  readonly favoured?: boolean;
}

function describeStanding(conversation: Conversation): string | undefined {
  const { worktree, discarded, inCheckout } = conversation;
  if (!worktree && !discarded) return undefined;
  const some = describeInCheckout(conversation);
  const has =
    some === "applied" ? `It has been applied: ${counted(inCheckout!.applied, "file")} in your checkout` : some;
  const sentence = has ? has[0]!.toUpperCase() + has.slice(1) : "Your checkout has none of it";
  return `${sentence}.${discarded ? " Its worktree has been discarded." : ""}`;
}

function describeDiff({ files, patch, notes }: Diff): string {
  return [
    files.length === 0 ? "No file has changed." : `${describeSize(sizeOf(files))}.`,
    ...(patch === undefined ? ["That is too much to show line by line."] : []),
    ...notes,
  ].join(" ");
}

function SettledChanges({
  conversation: listed,
  jobs,
  rivals,
  favoured = true,
  action,
}: Props & { action: Action }): ReactNode {
  const [shownTurn, setShownTurn] = useState("");
  const [ticked, setTicked] = useState<readonly string[]>([]);
  const [goal, setGoal] = useState<Goal>();
  const onChoose = useCallback(
    (path: string, isChosen: boolean): void =>
      setTicked((before) => [...before.filter((other) => other !== path), ...(isChosen ? [path] : [])]),
    [],
  );
  const standing = useQuery(standingQuery(listed.id)).data;
  const conversation = standing ?? listed;
  const turns = jobs.filter(({ changes }) => changes?.files);
  const judged = jobs.findLast(({ id, check, review }) => (check ?? review) && (shownTurn === "" || shownTurn === id));
  const state = JSON.stringify([jobs.map(({ id, undone }) => [id, undone]), listed.discarded, listed.landed]);
  const diff = useQuery({ ...diffQuery(shownTurn || listed.id, state), placeholderData: keepPreviousData });
  const verdicts = useQuery({ ...verdictsQuery(judged?.id ?? "", state), ...(!judged && { queryFn: skipToken }) });
  const { check, review } = verdicts.data ?? {};
  const paths = diff.data?.files.map(({ path }) => path) ?? [];
  const isWhole = shownTurn === "" && !diff.isPlaceholderData;
  const canApply = shownTurn === "" && Boolean(conversation.worktree ?? conversation.discarded);
  const takesComments = shownTurn === "" && (conversation.state === "idle" || conversation.state === "busy");
  const chosen = ticked.filter((path) => paths.includes(path));
  const choices = turns.map(({ id, turn, changes, undone }) => ({
    value: id,
    label: `Turn ${turn}: ${describeSize(changes!)}${undone ? ", undone" : ""}`,
  }));
  return (
    <>
      {(turns.length > 1 || shownTurn !== "" || (diff.isError && turns.length > 0)) && (
        <NativeSelect
          size="xs"
          maw="20rem"
          aria-label="Turns to show"
          data={[{ value: "", label: "All turns" }, ...choices]}
          value={shownTurn}
          onChange={({ target }) => setShownTurn(target.value)}
        />
      )}
      <WorkActions
        conversation={conversation}
        turn={turns.find(({ id }) => id === shownTurn) ?? turns.at(-1)}
        shown={isWhole && !diff.isError ? diff.data : undefined}
        chosen={chosen}
        rivals={rivals}
        favoured={favoured}
        action={action}
      />
      {standing && (
        <Text size="sm" fw={600} className="standing">
          {describeStanding(standing)}
        </Text>
      )}
      <Problem>{standing?.applied ? undefined : standing?.landError?.message}</Problem>
      {judged && (
        <Loaded query={verdicts} what="the verdicts">
          {() => (
            <>
              {check && <Check check={check} />}
              {review && <Review review={review} paths={paths} onGo={setGoal} />}
            </>
          )}
        </Loaded>
      )}
      <Loaded key={shownTurn} query={diff} what="the changes">
        {(data) => (
          <>
            <Quiet>
              <Message>{describeDiff(data)}</Message>
              {takesComments && data.patch && " A line's number opens a comment."}
            </Quiet>
            <Files
              conversation={conversation.id}
              diff={data}
              changedTests={check?.changedTests}
              findings={review?.outdated ? undefined : review?.findings}
              takesComments={takesComments}
              chosen={canApply ? chosen : undefined}
              onChoose={onChoose}
              goal={goal}
              onGo={setGoal}
            />
          </>
        )}
      </Loaded>
    </>
  );
}

/** What a conversation has changed, its verdicts, and what can be done with that. */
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
      {atWork.check && <Check check={atWork.check} />}
    </>
  );
}

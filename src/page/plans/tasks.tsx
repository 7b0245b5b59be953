import { memo, type ReactNode } from "react";
import { shortCommit } from "../../api/plan-facts.ts";
import type { Plan, PlanTask } from "../../api/plan-records.ts";
import { costOf } from "../../api/tree.ts";
import { describeCheck, describeReview, describeSize } from "../../text/changes.ts";
import { someOf } from "../../text/some-of.ts";
import { Handle } from "../parts/handle.tsx";
import { readable } from "../parts/readable.ts";
import { State } from "../parts/state.tsx";

function verdictsOf({ check, review }: PlanTask): string[] {
  return [
    check && (check.rounds > 0 ? `check ${describeCheck(check)}` : `to pass: ${check.command}`),
    check?.changedTests?.length && `changed tests: ${someOf(check.changedTests)}`,
    review && (review.rounds > 0 || review.failed) && `review ${describeReview(review)}`,
  ].flatMap((text) => text || []);
}

const Row = memo(({ task }: { task: PlanTask }): ReactNode => {
  const { id, title, after, state, agent, conversation, commit, changes, usage, needsYou } = task;
  const facts = [
    ...verdictsOf(task),
    ...(changes?.files ? [describeSize(changes)] : []),
    ...(usage?.cost ? [costOf(usage)] : []),
  ];
  return (
    <li>
      <span className="mono id">{readable(id)}</span>
      <span className="title">{readable(title)}</span>
      <span className="state">
        <State>{needsYou === undefined ? state : "asking"}</State>
      </span>
      <span className="facts">
        {conversation === undefined ? agent : <Handle id={conversation} tab={changes?.files ? "changes" : undefined} />}
        {after.length > 0 && ` · after ${someOf(after)}`}
        {facts.map((fact) => ` · ${readable(fact)}`)}
      </span>
      {commit && (
        <span className="mono commit" title={commit}>
          {shortCommit(commit)}
        </span>
      )}
    </li>
  );
});

/** In the file's order. */
export function Tasks({ plan }: { plan: Plan }): ReactNode {
  return (
    <ol className="tasks" aria-label="Tasks">
      {plan.tasks.map((task) => (
        <Row key={task.id} task={task} />
      ))}
    </ol>
  );
}

import { Button } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { isApproval, type Request } from "../data/queries.ts";
import { ApprovalCard } from "./approval-card.tsx";
import { QuestionCard } from "./question-card.tsx";

/** Time enough to read what has become of a request. */
const READING_TIME = 3000;

interface Shown {
  readonly request: Request;
  readonly resolvedAt?: number;
}

interface Props {
  readonly pending: readonly Request[];
  /** Where a transcript has the trace of each, resolved cards give way to a new one. */
  readonly makesRoom?: boolean;
  readonly empty?: ReactNode;
}

/** `shown` itself, if nothing has changed. */
function updated(shown: readonly Shown[], { pending, makesRoom }: Props, now: number): readonly Shown[] {
  const isPending = ({ request }: Shown): boolean => pending.some(({ id }) => id === request.id);
  const arrived = pending.filter(({ id }) => !shown.some(({ request }) => request.id === id));
  if (arrived.length === 0 && shown.every((card) => card.resolvedAt !== undefined || isPending(card))) return shown;
  const marked = shown.map((card) => (isPending(card) ? card : { resolvedAt: now, ...card }));
  const canGo = makesRoom && arrived.length > 0 && !shown.some(isPending);
  const kept = canGo ? marked.filter(({ resolvedAt }) => now - resolvedAt! < READING_TIME) : marked;
  return [...kept, ...arrived.map((request) => ({ request }))];
}

/** The requests that wait. One that has been resolved keeps its place, and a new one comes last. */
export function Requests(props: Props): ReactNode {
  const [before, setShown] = useState<readonly Shown[]>([]);
  const shown = updated(before, props, Date.now());
  if (shown !== before) setShown(shown);
  const waiting = shown.filter(({ resolvedAt }) => resolvedAt === undefined);
  return (
    <>
      {shown.map(({ request, resolvedAt }, position) => {
        const card = { pending: resolvedAt === undefined, position };
        return isApproval(request) ? (
          <ApprovalCard key={request.id} request={request} {...card} />
        ) : (
          <QuestionCard key={request.id} request={request} {...card} />
        );
      })}
      {waiting.length === 0 && props.empty}
      {waiting.length < shown.length && (
        <div>
          <Button size="compact-xs" variant="default" onClick={() => setShown(waiting)}>
            Clear the resolved
          </Button>
        </div>
      )}
    </>
  );
}

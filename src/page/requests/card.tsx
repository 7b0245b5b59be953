import { Paper, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { formatDuration } from "../../../machines/domain/duration.ts";
import { oneLine } from "../../text/safe.ts";
import { hasCode } from "../data/http.ts";
import { conversationQuery, isApproval, type Request, resolutionQuery } from "../data/queries.ts";
import type { Action } from "../parts/action.tsx";
import { Handle } from "../parts/handle.tsx";
import { Failure } from "../parts/state.tsx";
import { useNow } from "../parts/use-now.ts";
import { describeResolution } from "./resolution.ts";

const TITLE_WIDTH = 60;

export interface CardProps<Asked extends Request> {
  readonly request: Asked;
  readonly pending: boolean;
  /** Changes whenever the card has moved. */
  readonly position: number;
}

function TreeOf({ conversation }: { conversation: string }): ReactNode {
  const { data } = useQuery({ ...conversationQuery(conversation), staleTime: Infinity });
  if (data?.parent) return <TreeOf conversation={data.parent} />;
  return (
    data && (
      <>
        For <Handle id={data.id} />: {oneLine(data.title, TITLE_WIDTH)}
      </>
    )
  );
}

function Deadline({ request, pending }: { request: Request; pending: boolean }): ReactNode {
  const seconds = Math.ceil((Date.parse(request.expiresAt ?? "") - useNow()) / 1000);
  if (!pending) return "It no longer waits.";
  if (Number.isNaN(seconds)) return "It has no deadline.";
  return `${isApproval(request) ? "Denied" : "Declined"} in ${formatDuration(Math.max(1, seconds) * 1000)} unless you answer.`;
}

function Resolution({ request, cameLate }: { request: Request; cameLate: boolean }): ReactNode {
  const { data, isPending } = useQuery(resolutionQuery(request));
  const what = data?.request
    ? `It was ${describeResolution(data.request, data.ending)}.`
    : isPending
      ? "…"
      : "It has been resolved.";
  return cameLate ? <span className="notice">Your answer came too late, and did nothing. {what}</span> : what;
}

interface Props extends Pick<CardProps<Request>, "request" | "pending"> {
  readonly action: Action;
  readonly headline: ReactNode;
  readonly children: ReactNode;
  readonly controls: ReactNode;
}

/** A card has one height before and after its answer, so that the next does not slide under the pointer. */
export function Card({ request, pending, action: { error }, headline, children, controls }: Props): ReactNode {
  const cameLate = hasCode(error, "approval.not_pending") || hasCode(error, "question.unknown");
  return (
    <Paper
      component="article"
      withBorder
      p="sm"
      radius="sm"
      className="request"
      tabIndex={-1}
      data-pending={pending ? "" : undefined}
      aria-label={`Request from ${request.conversation}`}
    >
      <Stack gap="xs">
        <div>
          <Text size="sm" fw={600}>
            {headline}
          </Text>
          <Text size="xs" c="dimmed" truncate mih="1.4em">
            <TreeOf conversation={request.conversation} />
          </Text>
          <Text size="xs" c="dimmed" truncate>
            <Deadline request={request} pending={pending} />
          </Text>
        </div>
        {children}
        <div className="controls">
          <div inert={!pending}>{controls}</div>
          <div role="status">{!pending && <Resolution request={request} cameLate={cameLate} />}</div>
        </div>
        {pending && !cameLate && <Failure error={error} />}
      </Stack>
    </Paper>
  );
}

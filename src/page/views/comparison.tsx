import { Group, Paper, Stack, Text } from "@mantine/core";
import { useQueries, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { allChangesOf, hasPassed, ranked, RANKING } from "../../api/ranking.ts";
import type { Conversation, Job, Listing } from "../../api/records.ts";
import { factsOf } from "../../api/status-facts.ts";
import { doingOf, stateOf } from "../../api/tree.ts";
import { inboxQuery, treeQuery } from "../data/queries.ts";
import { Handle } from "../parts/handle.tsx";
import { knownTimeOf } from "../parts/known-time.ts";
import { Loaded } from "../parts/loaded.tsx";
import { Message } from "../parts/message.tsx";
import { Prose } from "../parts/prose.tsx";
import { readable } from "../parts/readable.ts";
import { Heading, Quiet, State } from "../parts/state.tsx";
import { useNow } from "../parts/use-now.ts";
import { Requests } from "../requests/requests.tsx";
import { Changes } from "../work/changes.tsx";

interface Result {
  readonly conversation: Conversation;
  readonly jobs: readonly Job[];
  readonly last: Job | undefined;
}

function resultOf(id: string, listing: Listing): Result {
  const jobs = listing.jobs.filter(({ conversation }) => conversation === id);
  const conversation = listing.conversations.find((candidate) => candidate.id === id)!;
  return { conversation, jobs, last: jobs.findLast(({ origin }) => origin !== "report") };
}

function Column({
  conversation,
  jobs,
  last,
  isBest,
  rivals,
}: Result & { isBest: boolean; rivals: readonly string[] }): ReactNode {
  const now = useNow();
  const reply = (last?.reports.at(-1) ?? last)?.reply;
  return (
    <>
      <Group gap="xs">
        <Heading order={2}>
          <Handle id={conversation.id} />
        </Heading>
        {last && <State>{stateOf(last)}</State>}
        {isBest && <State>best</State>}
      </Group>
      {last && (
        <Text size="sm">
          {[knownTimeOf(last, now), ...factsOf(last, conversation), doingOf(last, now)].filter(Boolean).join(", ")}
        </Text>
      )}
      {last?.outcome?.error && (
        <Quiet>
          <Message>{last.outcome.error.message}</Message>
        </Quiet>
      )}
      {reply && (
        <details>
          <summary>How its reply begins</summary>
          <Prose text={reply} />
        </details>
      )}
      <Changes conversation={conversation} jobs={jobs} favoured={isBest} rivals={rivals} />
    </>
  );
}

/** The columns keep their order, so that none moves under the pointer when another finishes. */
export function Comparison({ ids }: { ids: readonly string[] }): ReactNode {
  const trees = useQueries({ queries: ids.map((id) => treeQuery(id)) });
  const results = trees.flatMap(({ data }, index) => (data ? resultOf(ids[index]!, data) : []));
  const lasts = results.flatMap(({ last }) => last ?? []);
  const isOver = lasts.length === ids.length && lasts.every(({ settled }) => settled);
  const kept = results.flatMap(({ last, conversation }) => (last && !conversation.discarded ? last : []));
  const best = isOver ? ranked(kept).find((job) => hasPassed(job) && allChangesOf(job)?.files !== 0) : undefined;
  const members = new Set(trees.flatMap(({ data }) => data?.conversations.map(({ id }) => id) ?? []));
  const pending = useQuery(inboxQuery).data?.filter(({ conversation }) => members.has(conversation));
  const verdict = !isOver
    ? "The best is named when all have finished"
    : best
      ? `The best is ${best.conversation}`
      : "None that is left has completed with a change";
  return (
    <>
      <Heading>Side by side{results[0] && `: ${readable(results[0].conversation.title)}`}</Heading>
      <section className="requests" aria-label="Requests">
        <Requests pending={pending ?? []} makesRoom />
      </section>
      <Quiet>
        {verdict}. The order is: {RANKING}.
      </Quiet>
      <div className="columns">
        {ids.map((id, index) => (
          <Paper key={id} component="section" withBorder p="sm" radius="sm" aria-label={id}>
            <Stack gap="xs">
              <Loaded query={trees[index]!} what={id}>
                {(listing) => (
                  <Column
                    {...resultOf(id, listing)}
                    isBest={best?.conversation === id}
                    rivals={ids.filter((other) => other !== id)}
                  />
                )}
              </Loaded>
            </Stack>
          </Paper>
        ))}
      </div>
    </>
  );
}

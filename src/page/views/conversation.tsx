import { Text, Title } from "@mantine/core";
import { type ReactNode, useEffect, useState } from "react";
import type { Approval } from "../../../machines/domain/approval.ts";
import type { Event } from "../../../machines/domain/events.ts";
import type { Listing } from "../../api/records.ts";
import { ApiError, follow, startJob } from "../api.ts";
import { refresh, useLive } from "../hooks.ts";
import { Composer } from "../parts/composer.tsx";
import { Jobs } from "../parts/jobs.tsx";
import { Question } from "../parts/question.tsx";
import { Problem } from "../parts/state.tsx";
import { Transcript } from "../parts/transcript.tsx";
import { Story } from "../story.ts";

/** Events that come within this time are drawn together. */
const BATCH = 60;

function useStory(id: string): readonly [Story, readonly Event[]] {
  const [story] = useState(() => new Story());
  const [entries, setEntries] = useState<readonly Event[]>([]);
  useEffect(() => {
    const leaving = new AbortController();
    let timer: number | undefined;
    void follow(id, leaving.signal, (events) => {
      for (const event of events) story.add(event);
      timer ??= setTimeout(() => {
        timer = undefined;
        setEntries([...story.entries]);
        refresh();
      }, BATCH);
    });
    return () => leaving.abort();
  }, [id, story]);
  return [story, entries];
}

export function ConversationView({ id, approvals }: { id: string; approvals: readonly Approval[] }): ReactNode {
  const { data, error } = useLive<Listing>(`/tree?under=${encodeURIComponent(id)}`);
  const [story, entries] = useStory(id);
  const conversation = data?.conversations.find((candidate) => candidate.id === id);
  if (!data || !conversation) return <Problem>{error instanceof ApiError ? error.message : undefined}</Problem>;

  const { title, cwd, model, approve, state, attached } = conversation;
  const closed = attached
    ? "An editor holds this conversation."
    : (state === "closed" || state === "lost") && `This conversation is ${state}.`;
  return (
    <>
      <div>
        <Title order={1} size="h4" lineClamp={1}>
          {title || id}
        </Title>
        <Text size="xs" c="dimmed">
          {[id, cwd, model, `approvals: ${approve}`].filter(Boolean).join(" · ")}
        </Text>
      </div>
      <Jobs jobs={data.jobs} story={story} />
      {approvals
        .filter(({ job }) => data.jobs.some((own) => own.id === job))
        .map((approval) => (
          <Question key={approval.id} approval={approval} />
        ))}
      <Transcript entries={entries} depth={entries[0]?.depth ?? 1} />
      {closed ? (
        <Text size="sm" c="dimmed">
          {closed}
        </Text>
      ) : (
        <Composer label="Follow up" verb="Send" rows={1} onSend={(prompt) => startJob({ conversation: id, prompt })} />
      )}
    </>
  );
}

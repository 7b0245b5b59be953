import { Anchor, Button, Group, Text, Title } from "@mantine/core";
import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Conversation, Listing } from "../../api/records.ts";
import { startedAlongside } from "../../api/side-by-side.ts";
import {
  conversationQuery,
  conversationsQuery,
  inboxQuery,
  storyQuery,
  type StorySoFar,
  treeQuery,
} from "../data/queries.ts";
import { FollowUp } from "../parts/follow-up.tsx";
import { Grants } from "../parts/grants.tsx";
import { Handle } from "../parts/handle.tsx";
import { Jobs } from "../parts/jobs.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { readable } from "../parts/readable.ts";
import { Heading } from "../parts/state.tsx";
import { useNow } from "../parts/use-now.ts";
import { Requests } from "../requests/requests.tsx";
import { comparisonLink, conversationLink } from "../route.ts";
import { Transcript } from "../transcript/transcript.tsx";
import { Changes } from "../work/changes.tsx";
import { WaitingResults } from "../work/waiting-results.tsx";

function WayUp({ id }: { id: string }): ReactNode {
  const parent = useQuery({ ...conversationQuery(id), staleTime: Infinity }).data?.parent;
  return (
    <>
      {parent && <WayUp id={parent} />}
      <Handle id={id} /> ›{" "}
    </>
  );
}

function About({ conversation }: { conversation: Conversation }): ReactNode {
  const { id, parent, title, cwd, model, approve, sandbox, worktree } = conversation;
  const facts = [
    id,
    worktree ? `worktree ${worktree.path}` : cwd,
    model,
    `approvals: ${approve}`,
    sandbox && "sandbox",
  ];
  return (
    <div>
      <Title order={1} size="h4" lineClamp={1}>
        {readable(title) || id}
      </Title>
      <Text size="xs" c="dimmed" className="about">
        {parent && <WayUp id={parent} />}
        {readable(facts.filter(Boolean).join(" · "))}
      </Text>
    </div>
  );
}

interface TabsProps {
  readonly conversation: Conversation;
  readonly tab: string | null;
  readonly together: readonly string[];
}

function Tabs({ conversation, tab, together }: TabsProps): ReactNode {
  const link = (label: string, to?: "changes"): ReactNode => {
    const isCurrent = (tab === "changes") === (to === "changes");
    return (
      <Button
        component="a"
        href={conversationLink(conversation.id, { tab: to })}
        size="compact-sm"
        variant={isCurrent ? "light" : "subtle"}
        color={isCurrent ? undefined : "gray"}
        aria-current={isCurrent ? "page" : undefined}
      >
        {label}
      </Button>
    );
  };
  return (
    <Group component="nav" gap={4} aria-label="Conversation">
      {link("Transcript")}
      {link("Changes", "changes")}
      {together.length > 1 && (
        <Anchor href={comparisonLink(together)} fz="sm" ml="xs">
          Compare with {together.filter((id) => id !== conversation.id).join(", ")}
        </Anchor>
      )}
      {tab === "changes" && <WaitingResults current={conversation.id} />}
    </Group>
  );
}

function entryFor(query: URLSearchParams, { story, entries }: StorySoFar): number | undefined {
  if (query.has("at")) return story.placeOf(Number(query.get("at")), query.get("text") ?? "");
  const place = entries.findIndex(({ job }) => job === query.get("job"));
  // The first entry is where any transcript begins, and its end says more.
  return place > 0 ? place : undefined;
}

function whyClosed({ attached, state }: Conversation): string | undefined {
  if (attached) return "An editor or a vendor's own program holds this conversation.";
  return state === "closed" || state === "lost" ? `This conversation is ${state}.` : undefined;
}

function Tree({ id, query, listing, staleAt }: Props & { listing: Listing; staleAt: number | undefined }): ReactNode {
  const [story, inbox, now] = [useQuery(storyQuery(id)), useQuery(inboxQuery), useNow()];
  const conversation = listing.conversations.find((candidate) => candidate.id === id)!;
  const together = startedAlongside(conversation, useInfiniteQuery(conversationsQuery()).data ?? []).map(
    (one) => one.id,
  );
  const pending = inbox.data?.filter((request) => listing.conversations.some((own) => own.id === request.conversation));
  return (
    <>
      <About conversation={conversation} />
      <section className="requests" aria-label="Requests">
        <Requests pending={pending ?? []} makesRoom />
      </section>
      {listing.jobs.length > 0 && <Jobs jobs={listing.jobs} story={story.data?.story} now={staleAt ?? now} />}
      <Grants conversation={conversation} />
      <Tabs conversation={conversation} tab={query.get("tab")} together={together} />
      {query.get("tab") === "changes" ? (
        <Changes
          conversation={conversation}
          jobs={listing.jobs.filter((job) => job.conversation === id)}
          rivals={together.filter((other) => other !== id)}
        />
      ) : (
        <Loaded query={story} what="the transcript">
          {(soFar) => {
            const found = entryFor(query, soFar);
            return (
              <Transcript
                key={`${found} ${query}`}
                entries={soFar.entries}
                found={found}
                text={query.get("text") ?? ""}
              />
            );
          }}
        </Loaded>
      )}
    </>
  );
}

interface Props {
  readonly id: string;
  readonly query: URLSearchParams;
}

export function ConversationView({ id, query }: Props): ReactNode {
  const tree = useQuery(treeQuery(id));
  const conversation = tree.data?.conversations.find((candidate) => candidate.id === id);
  const closed = conversation ? whyClosed(conversation) : "";
  return (
    <>
      {!conversation && <Heading>{id}</Heading>}
      <Loaded query={tree} what={id}>
        {(listing, isStale) => (
          <Tree id={id} query={query} listing={listing} staleAt={isStale ? tree.dataUpdatedAt : undefined} />
        )}
      </Loaded>
      <FollowUp id={id} jobs={tree.data?.jobs ?? []} closed={closed} />
    </>
  );
}

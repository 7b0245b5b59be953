import { Button, NavLink, Text, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { type ReactNode } from "react";
import type { Conversation } from "../../api/records.ts";
import { SEARCH_LIMIT } from "../../api/requests/archive.ts";
import { stateOf as stateOfJob } from "../../api/tree.ts";
import { useDraft } from "../data/drafts.ts";
import {
  conversationQuery,
  conversationsQuery,
  inboxQuery,
  jobQuery,
  searchQuery,
  treeQuery,
} from "../data/queries.ts";
import { Loaded } from "../parts/loaded.tsx";
import { nameOfProject, ProjectChoice, projectsOf, useProject } from "../parts/project.tsx";
import { readable } from "../parts/readable.ts";
import { Quiet, State } from "../parts/state.tsx";
import { conversationLink, type Place } from "../route.ts";

const BEFORE_MATCH = 12;
const HANDLE = /^\w[\w.-]{0,80}$/;
const JOB_ID = /^job-[\da-f]+$/;

const dateOf = (date: Date): string =>
  date.toDateString() === new Date().toDateString()
    ? date.toLocaleTimeString(undefined, { timeStyle: "short" })
    : date.toLocaleDateString(undefined, { dateStyle: "medium" });

interface ItemProps {
  readonly id: string;
  readonly text: string;
  readonly state: string;
  readonly at: string;
  readonly project?: string;
  readonly place?: Place;
  readonly current?: string;
}

function Item({ id, text, state, at, project, place, current }: ItemProps): ReactNode {
  return (
    <NavLink
      href={conversationLink(id, place)}
      active={id === current}
      label={id}
      description={
        <>
          <Text span inherit lineClamp={2}>
            {readable(text)}
          </Text>
          <Text span inherit display="block" truncate>
            {project && `${project} · `}
            <time dateTime={at}>{dateOf(new Date(at))}</time>
          </Text>
        </>
      }
      rightSection={<State>{state}</State>}
    />
  );
}

function More({ onClick }: { onClick: () => void }): ReactNode {
  return (
    <Button size="compact-xs" variant="default" m="xs" onClick={onClick}>
      Show more
    </Button>
  );
}

function stateOf({ working, dormant, state, lastOutcome }: Conversation): string {
  if (dormant) return "dormant";
  return working ? "working" : state === "lost" || !lastOutcome ? state : lastOutcome;
}

/** Two short lines are shown of an excerpt, which would end before its match. */
function fromMatch(excerpt: string, text: string): string {
  const start = excerpt.toLowerCase().indexOf(text.toLowerCase()) - BEFORE_MATCH;
  return start > 0 ? `…${excerpt.slice(start).toWellFormed()}` : excerpt;
}

function Matches({ text }: { text: string }): ReactNode {
  const [limit, setLimit] = useDraft(`matches ${text}`, SEARCH_LIMIT.usual);
  const search = useQuery(searchQuery(text, limit));
  const named = useQuery({ ...conversationQuery(text), enabled: HANDLE.test(text) }).data;
  const job = useQuery({ ...jobQuery(text), enabled: JOB_ID.test(text) }).data;
  return (
    <>
      {named && <Item id={named.id} text={named.title} state={stateOf(named)} at={named.updatedAt} />}
      {job && (
        <Item id={job.conversation} text={job.id} state={stateOfJob(job)} at={job.createdAt} place={{ job: job.id }} />
      )}
      <Loaded query={search} what="the matches">
        {({ matches }) => (
          <>
            {matches
              .filter((match) => !match.isTitle || match.conversation !== named?.id)
              .map(({ job: key, conversation, excerpt, status, seq, createdAt }) => (
                <Item
                  key={key}
                  id={conversation}
                  text={fromMatch(excerpt, text)}
                  state={status}
                  at={createdAt}
                  place={seq > 0 ? { at: seq, text } : undefined}
                />
              ))}
            {matches.length === 0 && !named && !job && <Quiet>Nothing has that text.</Quiet>}
            {matches.length === SEARCH_LIMIT.most ? (
              <Quiet>These are the newest {SEARCH_LIMIT.most}. A longer text finds fewer.</Quiet>
            ) : (
              matches.length === limit && <More onClick={() => setLimit(Math.min(2 * limit, SEARCH_LIMIT.most))} />
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

function Conversations({ current }: { current: string }): ReactNode {
  const [project] = useProject();
  const query = useInfiniteQuery(conversationsQuery(project));
  const projects = projectsOf(useInfiniteQuery(conversationsQuery()).data ?? []);
  const pending = useQuery(inboxQuery).data ?? [];
  const live = useQuery({ ...treeQuery(), enabled: pending.length > 0 }).data?.conversations ?? [];
  function rootOf(id: string): string {
    const parent = live.find((conversation) => conversation.id === id)?.parent;
    return parent ? rootOf(parent) : id;
  }
  const asking = new Set(pending.map(({ conversation }) => rootOf(conversation)));
  return (
    <Loaded query={query} what="the conversations">
      {(roots) => (
        <>
          <ProjectChoice label="Repository of the list" projects={projects} />
          {roots.length === 0 && !query.hasNextPage && <Quiet>There is no conversation yet.</Quiet>}
          {roots.map((root) => (
            <Item
              key={root.id}
              id={root.id}
              text={root.title}
              state={asking.has(root.id) ? "asking" : stateOf(root)}
              at={root.updatedAt}
              project={root.project && nameOfProject(root.project, projects)}
              current={current}
            />
          ))}
          {query.hasNextPage && <More onClick={() => void query.fetchNextPage()} />}
        </>
      )}
    </Loaded>
  );
}

export function Sidebar({ current }: { current: string }): ReactNode {
  const [typed, setTyped] = useDraft("search", "");
  const [text] = useDebouncedValue(typed.trim(), 300);
  return (
    <nav aria-label="Conversations">
      <TextInput
        type="search"
        size="xs"
        m="xs"
        aria-label="Search"
        placeholder="Search text, a handle or a job's id"
        value={typed}
        onChange={({ target }) => setTyped(target.value)}
      />
      {text === "" ? <Conversations current={current} /> : <Matches key={text} text={text} />}
    </nav>
  );
}

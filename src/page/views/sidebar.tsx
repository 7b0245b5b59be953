import { NavLink, Text, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { type ReactNode, useState } from "react";
import type { Approval } from "../../../machines/domain/approval.ts";
import type { Conversation, Found, Listing } from "../../api/records.ts";
import { SELDOM, useLive } from "../hooks.ts";
import { State } from "../parts/state.tsx";

const link = (key: string, id: string, description: string, state: string, current: string): ReactNode => (
  <NavLink
    key={key}
    href={`#/c/${id}`}
    active={id === current}
    label={id}
    description={
      <Text inherit lineClamp={2}>
        {description}
      </Text>
    }
    rightSection={<State>{state}</State>}
  />
);

function Matches({ text, current }: { text: string; current: string }): ReactNode {
  const matches = useLive<{ matches: Found[] }>(`/search?text=${encodeURIComponent(text.toWellFormed())}`, SELDOM).data
    ?.matches;
  if (matches?.length === 0)
    return (
      <Text size="sm" c="dimmed" px="sm">
        Nothing has that text.
      </Text>
    );
  return matches?.map(({ job, conversation, excerpt, status }) => link(job, conversation, excerpt, status, current));
}

export function Sidebar({
  listing,
  approvals,
  current,
}: {
  listing: Listing;
  approvals: readonly Approval[];
  current: string;
}): ReactNode {
  const [typed, setTyped] = useState("");
  const [text] = useDebouncedValue(typed.trim(), 300);
  const older = useLive<{ conversations: Conversation[] }>("/conversations", SELDOM).data?.conversations ?? [];
  const known = new Map([...older, ...listing.conversations].map((conversation) => [conversation.id, conversation]));
  const rootOf = (id: string): string => (known.get(id)?.parent ? rootOf(known.get(id)!.parent!) : id);
  const asking = new Set(approvals.map(({ conversation }) => rootOf(conversation)));
  const stateOf = ({ id, working, state }: Conversation): string =>
    asking.has(id) ? "asking" : working ? "working" : state;
  const roots = [...known.values()]
    .filter(({ parent }) => parent === null)
    .sort((a, b) => b.createdAt.localeCompare(a.createdAt));
  return (
    <nav aria-label="Conversations">
      <TextInput
        type="search"
        size="xs"
        m="xs"
        aria-label="Search"
        placeholder="Search past work"
        value={typed}
        onChange={({ target }) => setTyped(target.value)}
      />
      {text === "" ? (
        roots.map((root) => link(root.id, root.id, root.title, stateOf(root), current))
      ) : (
        <Matches text={text} current={current} />
      )}
    </nav>
  );
}

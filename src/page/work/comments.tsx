// The reader's comments on lines. They are drafts until they go to the agent, as one follow-up.
import { Button, Textarea } from "@mantine/core";
import type { ReactNode } from "react";
import { shownName } from "../../text/changes.ts";
import { readDraft, useDraft, writeDraft } from "../data/drafts.ts";
import { send } from "../data/start.ts";
import type { Line } from "./hunks.tsx";

export interface Comment extends Line {
  readonly path: string;
  readonly text: string;
}

const NONE: readonly Comment[] = [];
const nameOf = (conversation: string): string => `comments ${conversation}`;
/** The comment that was just asked for, whose box takes the focus. */
let newest: string | undefined;

export const keyOf = ({ path, side, number, code }: Omit<Comment, "text">): string =>
  JSON.stringify([path, side, number, code]);

const placeOf = ({ path, side, number }: Comment): string =>
  `${shownName(path)}:${number}${side === "old" ? " (a removed line)" : ""}`;

export const useComments = (conversation: string): readonly Comment[] => useDraft(nameOf(conversation), NONE)[0];

function change(conversation: string, how: (all: readonly Comment[]) => readonly Comment[]): void {
  writeDraft(nameOf(conversation), how(readDraft(nameOf(conversation), NONE)));
}

export function addComment(conversation: string, place: Omit<Comment, "text">): void {
  newest = keyOf(place);
  change(conversation, (all) => (all.some((one) => keyOf(one) === newest) ? all : [...all, { ...place, text: "" }]));
}

export const isWritten = ({ text }: Comment): boolean => text.trim() !== "";

export async function sendComments(conversation: string, comments: readonly Comment[]): Promise<void> {
  const parts = comments
    .toSorted((a, b) => a.path.localeCompare(b.path) || a.number - b.number)
    .map((comment) => `${placeOf(comment)}\n> ${comment.code}\n${comment.text.trim()}`);
  const heading = "I have read your changes. Deal with each of these comments, or say why not.";
  await send(nameOf(conversation), conversation, [heading, ...parts].join("\n\n"));
  change(conversation, (all) => all.filter((one) => isWritten(one) && !comments.includes(one)));
}

export function CommentBox({ conversation, comment }: { conversation: string; comment: Comment }): ReactNode {
  const key = keyOf(comment);
  const replace = (...others: Comment[]): void =>
    change(conversation, (all) => all.flatMap((one) => (keyOf(one) === key ? others : one)));
  return (
    <div className="remark">
      <Textarea
        size="xs"
        rows={2}
        resize="vertical"
        label={`Your comment on ${placeOf(comment)}`}
        autoFocus={key === newest}
        onFocus={() => (newest = undefined)}
        value={comment.text}
        onChange={({ target }) => replace({ ...comment, text: target.value })}
      />
      <Button size="compact-xs" variant="default" mt={4} onClick={() => replace()}>
        Remove the comment
      </Button>
    </div>
  );
}

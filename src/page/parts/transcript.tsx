import { Stack, Text } from "@mantine/core";
import { memo, type ReactNode, useRef, useState } from "react";
import { Virtuoso, type VirtuosoHandle } from "react-virtuoso";
import { textOf } from "../../../machines/domain/content.ts";
import type { Event, ToolUpdate } from "../../../machines/domain/events.ts";
import { answerInWords } from "../../text/question-details.ts";
import { activityLine, oneLine, revealed } from "../../text/safe.ts";
import { Content, Exact, hasDiff } from "./content.tsx";
import { Prose } from "./prose.tsx";
import { State } from "./state.tsx";

const HEADLINE = 200;
const END = { index: "LAST", align: "end" } as const;

function Call({ title, kind, status, content, rawInput, rawOutput }: ToolUpdate): ReactNode {
  const [chosen, setOpen] = useState<boolean>();
  const open = chosen ?? hasDiff(content);
  return (
    <details open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <span className="mono">{activityLine(title || kind, HEADLINE)}</span>{" "}
        <State>{status === "in_progress" ? "running" : status}</State>
      </summary>
      {open && (
        <Stack gap={4} mt={4}>
          {rawInput != null && !hasDiff(content) && <Exact value={rawInput} />}
          <Content items={content} />
          {rawOutput != null && !content?.length && <Exact value={rawOutput} />}
        </Stack>
      )}
    </details>
  );
}

const aside = (text: string, colour = "dimmed"): ReactNode => (
  <Text size="sm" c={colour}>
    {text}
  </Text>
);

function bodyOf(event: Event): ReactNode {
  switch (event.type) {
    case "job_started":
      return event.origin === "report" ? (
        aside("is handed the results that it had not collected")
      ) : (
        <Exact value={textOf(event.prompt)} />
      );
    case "message":
      return <Prose text={event.text} />;
    case "thought":
      return (
        <Text size="sm" c="dimmed" fs="italic">
          {event.text}
        </Text>
      );
    case "tool":
      return <Call {...event} />;
    case "plan":
      return event.entries.map(({ content, status }, index) => (
        <div key={index}>
          {{ completed: "☑", in_progress: "▸" }[status] ?? "☐"} {content}
        </div>
      ));
    case "approval_resolved": {
      const { answer, answeredBy, summary } = event.approval;
      const verdict =
        answer === "withdrawn" ? "withdrawn" : `${answer === "allow" ? "allowed" : "denied"} (${answeredBy})`;
      return aside(`${verdict}: ${oneLine(revealed(summary).replace(/^\[.*?\] /, ""), HEADLINE)}`);
    }
    case "question_asked":
      return aside(`asks: ${revealed(event.question.text)} (agentctl answer ${event.question.id} TEXT)`, "orange");
    case "question_resolved": {
      const { state, answer, answeredBy } = event.question;
      return aside(`${state} (${answeredBy})${answer ? `: ${answerInWords(event.question)}` : ""}`);
    }
    case "notice":
      return aside(event.text, "orange");
    case "job_ended":
      return (
        <>
          <State>{event.status}</State> {event.error?.message}
        </>
      );
    default:
      return null;
  }
}

const Entry = memo(({ event, named, level }: { event: Event; named: boolean; level: number }): ReactNode => (
  <div className="entry" style={{ marginLeft: `${level * 1.1}rem` }}>
    {named && (
      <Text size="xs" fw={700} c="dimmed" pt={6}>
        {event.conversation}
      </Text>
    )}
    <div>{bodyOf(event)}</div>
  </div>
));

/** Only the entries in view exist, and it keeps to the end for as long as the reader does. */
export function Transcript({ entries, depth }: { entries: readonly Event[]; depth: number }): ReactNode {
  const list = useRef<VirtuosoHandle>(null);
  // History arrives faster than the list measures it, so until the reader takes over, "at the end" cannot be trusted.
  const touched = useRef(false);
  const touch = (): void => void (touched.current = true);
  if (entries.length === 0) return <div className="transcript" />;
  return (
    <Virtuoso
      ref={list}
      onWheel={touch}
      onPointerDown={touch}
      onKeyDown={touch}
      totalListHeightChanged={() => touched.current || list.current?.scrollToIndex(END)}
      className="transcript"
      role="region"
      aria-label="Transcript"
      style={{ height: "auto" }}
      data={entries}
      // Left to guess from one long entry, it can ask for more height than a browser gives an element.
      defaultItemHeight={32}
      followOutput
      atBottomThreshold={120}
      initialTopMostItemIndex={END}
      itemContent={(index, event) => (
        <Entry event={event} named={entries[index - 1]?.job !== event.job} level={Math.max(0, event.depth - depth)} />
      )}
    />
  );
}

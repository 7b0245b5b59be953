import { Stack, Text } from "@mantine/core";
import { memo, type ReactNode } from "react";
import type { Event, ToolUpdate } from "../../../machines/domain/events.ts";
import { activityLine, oneLine } from "../../text/safe.ts";
import { Block, Content, hasDiff, RestOfInput } from "../parts/content.tsx";
import { Exact } from "../parts/exact.tsx";
import { Handle } from "../parts/handle.tsx";
import { Message } from "../parts/message.tsx";
import { Prose } from "../parts/prose.tsx";
import { readable } from "../parts/readable.ts";
import { Quiet, State } from "../parts/state.tsx";
import { describeResolution, withoutLabel } from "../requests/resolution.ts";

const HEADLINE = 200;

interface Props {
  readonly event: Event;
  readonly index: number;
  /** It is the first of its job's in a row. */
  readonly named: boolean;
  readonly level: number;
  /** A link has led here. */
  readonly found: boolean;
  /** For a tool call, if the reader has chosen. */
  readonly open: boolean | undefined;
  readonly onToggle: (index: number, open: boolean) => void;
}

function Call({
  call,
  open: chosen,
  onToggle,
}: {
  call: ToolUpdate;
  open: boolean | undefined;
  onToggle: (open: boolean) => void;
}): ReactNode {
  const { title, label, kind, status, content, rawInput, rawOutput } = call;
  const open = chosen ?? hasDiff(content);
  return (
    <details open={open}>
      <summary onClick={(click) => (click.preventDefault(), onToggle(!open))}>
        <span className="mono">{activityLine(label ?? (title || kind), HEADLINE)}</span>{" "}
        <State>{status === "in_progress" ? "running" : status}</State>
      </summary>
      {open && (
        <Stack gap={4} mt={4}>
          <RestOfInput input={rawInput} content={content} />
          <Content items={content} />
          {rawOutput != null && !content?.length && <Exact value={rawOutput} />}
        </Stack>
      )}
    </details>
  );
}

const notice = (text: ReactNode): ReactNode => <div className="notice">{text}</div>;

function Body({ event, index, open, onToggle }: Props): ReactNode {
  switch (event.type) {
    case "job_started":
      if (event.origin === "report") return <Quiet>is handed the results that it had not collected</Quiet>;
      return event.prompt.map((block, place) => <Block key={place} block={block} />);
    case "message":
    case "thought":
      if (event.content && event.content.type !== "text") return <Block block={event.content} />;
      return event.type === "message" ? <Prose text={event.text} /> : <div className="thought">{event.text}</div>;
    case "tool":
      return <Call call={event} open={open} onToggle={(chosen) => onToggle(index, chosen)} />;
    case "plan":
      return event.entries.map(({ content, status }, place) => (
        <div key={place}>
          {{ completed: "☑", in_progress: "▸" }[status] ?? "☐"} {content}
        </div>
      ));
    case "approval_resolved":
      return (
        <Quiet>
          {describeResolution(event.approval)}: {oneLine(readable(withoutLabel(event.approval.summary)), HEADLINE)}
        </Quiet>
      );
    case "question_asked":
      return notice(`asks: ${readable(event.question.text)}`);
    case "question_resolved":
      return <Quiet>{describeResolution(event.question)}</Quiet>;
    case "notice":
      return notice(<Message>{event.text}</Message>);
    case "job_ended":
      return (
        <>
          <State>{event.status}</State> <Message>{event.error?.message ?? ""}</Message>
        </>
      );
    default:
      return null;
  }
}

export const Entry = memo((props: Props): ReactNode => {
  const { event, named, level, found } = props;
  return (
    <div className="entry" data-found={found ? "" : undefined} style={{ marginLeft: `${level * 1.1}rem` }}>
      {named && (
        <Text size="xs" fw={700} pt={6}>
          <Handle id={event.conversation} job={event.job} />
        </Text>
      )}
      <div>
        <Body {...props} />
      </div>
    </div>
  );
});

import type { Event, TextUpdate, ToolUpdate } from "../../../machines/domain/events.ts";
import { splitMarkdown } from "./split-markdown.ts";

export interface Span {
  readonly from: number;
  to: number | undefined;
}

/** A conversation's events folded into what is shown: chunks into messages, and a call's updates into one. */
export class Story {
  readonly entries: Event[] = [];
  /** By job and request: when it waited for a person. */
  readonly waits = new Map<string, Map<string, Span>>();
  /** The `seq` of the last event that it has. */
  last = 0;
  readonly #placesByKey = new Map<string, number>();
  readonly #placesBySeq = new Map<number, number>();

  add(event: Event): void {
    if (event.seq <= this.last) return;
    this.last = event.seq;
    if (event.type === "message" || event.type === "thought") return this.#say(event);
    if (event.type === "tool") return this.#merge(`${event.job} tool ${event.toolCallId}`, event);
    if (event.type === "plan") return this.#merge(`${event.job} plan`, event);
    if ("question" in event) this.#noteWait(event, event.question.id, event.question.state === "pending");
    if ("approval" in event) {
      const { id, answer, answeredBy } = event.approval;
      this.#noteWait(event, id, answer === null);
      if (event.type === "approval_requested" || (answer === "allow" && answeredBy?.startsWith("mode "))) return;
    }
    if (event.type !== "usage") this.#merge(`event ${event.seq}`, event);
  }

  /** The entry that shows this event. If the event has filled several, the first that has the text. */
  placeOf(seq: number, text: string): number | undefined {
    const first = this.#placesBySeq.get(seq);
    if (first === undefined) return undefined;
    const [wanted, { job }] = [text.toLowerCase(), this.entries[first]!];
    const place = this.entries.findIndex(
      (entry, index) =>
        index >= first && entry.job === job && entry.type === "message" && entry.text.toLowerCase().includes(wanted),
    );
    return this.entries[first]!.type === "message" && place !== -1 ? place : first;
  }

  #noteWait({ job, at }: Event, request: string, begins: boolean): void {
    const spans = this.waits.get(job) ?? new Map<string, Span>();
    const span = spans.get(request);
    if (begins) this.waits.set(job, spans.set(request, { from: Date.parse(at), to: undefined }));
    else if (span) span.to = Date.parse(at);
  }

  #merge(key: string, event: Event): void {
    const place = this.#placesByKey.get(key) ?? this.entries.length;
    this.#placesByKey.set(key, place);
    if (!this.#placesBySeq.has(event.seq)) this.#placesBySeq.set(event.seq, place);
    this.entries[place] = { ...(this.entries[place] as ToolUpdate | undefined), ...event } as Event;
  }

  #say(event: Extract<Event, TextUpdate>): void {
    const key = `${event.job} ${event.type} ${event.messageId}`;
    if (event.content && event.content.type !== "text") {
      this.#placesByKey.delete(key);
      return this.#merge(`event ${event.seq}`, event);
    }
    const before = this.entries[this.#placesByKey.get(key) ?? -1] as typeof event | undefined;
    let text = (before?.text ?? "") + event.text;
    for (let parts; (parts = splitMarkdown(text)); text = parts[1]) {
      this.#merge(key, { ...event, text: parts[0] });
      this.#placesByKey.delete(key);
    }
    this.#merge(key, { ...event, text });
  }
}

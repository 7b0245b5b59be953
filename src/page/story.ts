import type { Event, TextUpdate, ToolUpdate } from "../../machines/domain/events.ts";

/** A long message becomes several entries, so that only those in view are parsed and laid out. */
const ENTRY = { soft: 4000, hard: 16_000 };

export interface Span {
  readonly from: number;
  to: number | undefined;
}

/** A conversation's events folded into what is shown: chunks into messages, and a call's updates into one. */
export class Story {
  readonly entries: Event[] = [];
  /** By job and approval: when it waited for a person. */
  readonly waits = new Map<string, Map<string, Span>>();
  readonly #places = new Map<string, number>();

  add(event: Event): void {
    if (event.type === "message" || event.type === "thought") return this.#say(event);
    if (event.type === "tool") return this.#merge(`${event.job} tool ${event.toolCallId}`, event);
    if (event.type === "plan") return this.#merge(`${event.job} plan`, event);
    if ("approval" in event) {
      const { id, answer, answeredBy } = event.approval;
      const spans = this.waits.get(event.job) ?? new Map<string, Span>();
      const span = spans.get(id);
      if (answer === null) this.waits.set(event.job, spans.set(id, { from: Date.parse(event.at), to: undefined }));
      else if (span) span.to = Date.parse(event.at);
      if (event.type === "approval_requested" || (answer === "allow" && answeredBy?.startsWith("mode "))) return;
    }
    if (event.type !== "usage") this.entries.push(event);
  }

  #merge(key: string, event: Event): void {
    const place = this.#places.get(key) ?? this.entries.length;
    this.#places.set(key, place);
    this.entries[place] = { ...(this.entries[place] as ToolUpdate | undefined), ...event } as Event;
  }

  #say(event: Extract<Event, TextUpdate>): void {
    const key = `${event.job} ${event.type} ${event.messageId}`;
    const before = this.entries[this.#places.get(key) ?? -1] as typeof event | undefined;
    let text = (before?.text ?? "") + event.text;
    for (let end; (end = breakIn(text)) !== undefined; text = text.slice(end)) {
      this.#merge(key, { ...event, text: text.slice(0, end) });
      this.#places.delete(key);
    }
    this.#merge(key, { ...event, text });
  }
}

/** After a paragraph that is outside any code block, or failing that, anywhere. */
function breakIn(text: string): number | undefined {
  const window = text.slice(0, ENTRY.hard);
  for (let end = window.indexOf("\n\n", ENTRY.soft); end !== -1; end = window.indexOf("\n\n", end + 2))
    if ((window.slice(0, end).match(/^```/gm)?.length ?? 0) % 2 === 0) return end + 2;
  return text.length > ENTRY.hard ? ENTRY.hard - Number(text.codePointAt(ENTRY.hard - 1)! > 0xffff) : undefined;
}

import type { Event, EventBody, TextUpdate } from "../../machines/domain/events.ts";
import type { Store } from "./store.ts";

const PAGE = { rows: 500, chars: 1 << 20 };

/** A job or a conversation, with everything that was started from it. */
export type EventScope =
  | { readonly path: string }
  | { readonly conversation: string }
  | { readonly only: string }
  | { readonly everything: "" };

// The inner query sorts numbers from the index. Sorting the events themselves would load every body.
const query = (filter: string): string => `
  SELECT seq, at, job, conversation, depth, body FROM events CROSS JOIN jobs ON jobs.id = job WHERE seq IN (
    SELECT seq FROM events ${filter} AND seq > ?2 AND (?3 IS NULL OR instr(?3, type)) ORDER BY seq LIMIT ${PAGE.rows}
  ) ORDER BY seq`;
const ofJobs = (jobs: string): string => query(`INDEXED BY events_by_job WHERE job IN (${jobs})`);

const QUERIES = {
  everything: query("WHERE ?1 = ''"),
  only: ofJobs("?1"),
  path: ofJobs("SELECT id FROM jobs WHERE path >= ?1 AND path < ?1 || '~'"),
  conversation: ofJobs(`SELECT below.id FROM jobs AS turn JOIN jobs AS below
                        ON below.path >= turn.path AND below.path < turn.path || '~' WHERE turn.conversation = ?1`),
};

export interface EventPage {
  readonly events: Event[];
  /** Where the next page starts. It moves past events that were filtered out, too. */
  readonly cursor: number;
  readonly more: boolean;
}

type StoredEvent = [seq: number, at: number, job: string, conversation: string, depth: number, body: string];

/** Text waits as it came, since more may join it. All else is encoded at once, so that no later step can fail by it. */
type Waiting = { readonly job: string; readonly at: number; readonly type: string; body: TextUpdate | string };

/** About what a row and its index take, beside the body. */
const ROW_SIZE = 64;

function isPlainText(body: EventBody): body is TextUpdate {
  return (body.type === "message" || body.type === "thought") && body.content === undefined;
}

/** The one ordered log. Events wait in memory until the next transaction, where adjacent text becomes one row. */
export class Events {
  readonly #store: Store;
  #waiting: Waiting[] = [];

  constructor(store: Store) {
    this.#store = store;
  }

  /** Returns about how much room the event takes. */
  append(job: string, at: number, body: EventBody): number {
    const { type } = body;
    if (!isPlainText(body)) {
      const encoded = this.#store.encode(body);
      this.#waiting.push({ job, at, type, body: encoded });
      return ROW_SIZE + encoded.length;
    }
    const { messageId, text } = body;
    const last = this.#waiting.at(-1);
    if (last?.job === job && last.type === type && typeof last.body === "object" && last.body.messageId === messageId) {
      last.body = { type: body.type, messageId, text: last.body.text + text };
      return text.length;
    }
    this.#waiting.push({ job, at, type, body });
    return ROW_SIZE + messageId.length + text.length;
  }

  flush(): void {
    const sql = "INSERT INTO events (at, job, type, body) VALUES (?, ?, ?, ?)";
    const waiting = this.#waiting;
    this.#waiting = [];
    for (const { at, job, type, body } of waiting)
      this.#store.run(sql, at, job, type, typeof body === "string" ? body : this.#store.encode(body));
  }

  /** Returns a function for when the next transaction is undone: it brings back what waits now, and nothing else. */
  savepoint(): () => void {
    const waiting = this.#waiting;
    return () => void (this.#waiting = waiting);
  }

  /** Pages are bounded in size as well as count, so a reader that is far behind costs little memory. */
  read(scope: EventScope, after: number, types?: readonly string[]): EventPage {
    const [kind, key] = Object.entries(scope)[0] as [keyof typeof QUERIES, string];
    const events: Event[] = [];
    let chars = 0;
    this.#store.scan<StoredEvent>(
      QUERIES[kind],
      [key, after, types?.join() ?? null],
      ([seq, at, job, conversation, depth, body]) => {
        events.push({
          seq,
          at: new Date(at).toISOString(),
          job,
          conversation,
          depth,
          ...(JSON.parse(body) as EventBody),
        });
        return (chars += body.length) < PAGE.chars;
      },
    );
    const more = events.length === PAGE.rows || chars >= PAGE.chars;
    return { events, more, cursor: more ? events.at(-1)!.seq : Math.max(after, this.newest()) };
  }

  /** A page at a time. */
  *all(scope: EventScope, after: number, types?: readonly string[]): Generator<Event> {
    for (let more = true; more;) {
      const page = this.read(scope, after, types);
      yield* page.events;
      ({ cursor: after, more } = page);
    }
  }

  messagesOf(job: string, after = 0): Generator<Event & TextUpdate> {
    return this.all({ only: job }, after, ["message"]) as Generator<Event & TextUpdate>;
  }

  /** When the newest event was stored. */
  newestTime(): number {
    return (
      this.#store.all<{ at: number }>("SELECT at FROM events WHERE seq = (SELECT max(seq) FROM events)")[0]?.at ?? 0
    );
  }

  newest(): number {
    return this.#store.all<{ seq: number | null }>("SELECT max(seq) AS seq FROM events")[0]!.seq ?? 0;
  }
}

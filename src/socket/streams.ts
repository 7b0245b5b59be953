// A streamed request gets its answer in parts, as notifications, and then an empty response.
// All requests share one socket, so a slow reader cannot simply stop reading. The sender asks whether it has caught up.
import type { Socket } from "node:net";
import type { Peer } from "../../adapters/wire/peer.ts";

export const PART = "stream.part";
export const CAUGHT_UP = "stream.caughtUp";

/** Twice this many bytes, and a part or two, are the most that a stream holds at either end. */
const WINDOW = 256 * 1024;

export interface StreamMessage {
  /** The reader's own number for the stream. */
  readonly stream: number;
  readonly part?: unknown;
}

export async function sendParts(
  { peer, socket }: { readonly peer: Peer; readonly socket: Socket },
  stream: number,
  parts: AsyncIterable<unknown>,
  signal: AbortSignal,
): Promise<void> {
  let bytes = 0;
  let previousWindow: Promise<unknown> | undefined;
  for await (const part of parts) {
    const before = socket.bytesWritten;
    peer.notify(PART, { stream, part });
    bytes += socket.bytesWritten - before;
    if (bytes < WINDOW) continue;
    bytes = 0;
    // A question fails only when the reader has gone, and then the signal ends the stream.
    const thisWindow = peer.request(CAUGHT_UP, { stream }, signal).catch(() => {});
    await previousWindow;
    signal.throwIfAborted();
    previousWindow = thisWindow;
  }
}

type Arrival = { readonly part: unknown } | { readonly caughtUp: () => void } | { readonly end: Promise<unknown> };

/** The reading ends of one connection's streams. */
export class StreamReaders {
  readonly #open = new Map<number, (arrival: Arrival) => void>();
  #lastStream = 0;

  onPart({ stream, part }: StreamMessage): void {
    this.#open.get(stream)?.({ part });
  }

  /** Resolves once the reader has taken all the parts that came before. */
  onCaughtUp({ stream }: StreamMessage): Promise<void> {
    return new Promise((caughtUp) => (this.#open.get(stream) ?? (() => caughtUp()))({ caughtUp }));
  }

  /** Yields the parts that came before the request's response, and then throws if the request failed. */
  async *read<Part>(request: (stream: number) => Promise<unknown>): AsyncGenerator<Part> {
    const stream = ++this.#lastStream;
    const arrivals: Arrival[] = [];
    let wake: (() => void) | undefined;
    const arrive = (arrival: Arrival): void => {
      arrivals.push(arrival);
      wake?.();
    };
    this.#open.set(stream, arrive);
    const end = request(stream);
    const ended = (): void => arrive({ end });
    end.then(ended, ended);
    try {
      for (;;) {
        const arrival = arrivals.shift();
        if (!arrival) await new Promise<void>((resolve) => (wake = resolve));
        else if ("part" in arrival) yield arrival.part as Part;
        else if ("caughtUp" in arrival) arrival.caughtUp();
        else {
          await arrival.end;
          return;
        }
      }
    } finally {
      this.#open.delete(stream);
      for (const arrival of arrivals) if ("caughtUp" in arrival) arrival.caughtUp();
    }
  }
}

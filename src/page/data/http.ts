import { EventSourceParserStream } from "eventsource-parser/stream";
import type { Event } from "../../../machines/domain/events.ts";
import { token } from "./sign-in.ts";

/** The daemon has answered, and refused. */
export class Refusal extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, { code, message }: { code: string; message: string }) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export const hasCode = (error: unknown, code: string): boolean => error instanceof Refusal && error.code === code;

type Query = Readonly<Record<string, string | number | boolean | undefined>>;

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return given.length === 0 ? path : `${path}?${new URLSearchParams(given)}`;
}

/** A tag for paths, whose parts may come from the address bar. */
export const path = (texts: TemplateStringsArray, ...parts: string[]): string =>
  String.raw(texts, ...parts.map((part) => encodeURIComponent(part.toWellFormed())));

async function request(route: string, init: RequestInit): Promise<Response> {
  const headers = { authorization: `Bearer ${token()}`, "content-type": "application/json" };
  const response = await fetch(`/api/v1${route}`, { ...init, headers });
  if (response.ok) return response;
  throw new Refusal(response.status, ((await response.json()) as { error: Refusal }).error);
}

async function json<Answer>(route: string, init: RequestInit): Promise<Answer> {
  try {
    return (await (await request(route, init)).json()) as Answer;
  } catch (error) {
    if (error instanceof Refusal) throw error;
    const doubt =
      init.method === "POST" ? " It may have done this all the same. Asking again will not do it twice." : "";
    throw new Error(`agentctl did not answer.${doubt}`, { cause: error });
  }
}

export const get = <Answer>(route: string, signal?: AbortSignal): Promise<Answer> => json(route, { signal });

export const post = <Answer>(route: string, body: object = {}): Promise<Answer> =>
  json(route, { method: "POST", body: JSON.stringify(body) });

export const patch = <Answer>(route: string, body: object): Promise<Answer> =>
  json(route, { method: "PATCH", body: JSON.stringify(body) });

/** `EventSource` cannot send a token. */
export async function readEvents(query: Query, onEvent: (event: Event) => void, signal?: AbortSignal): Promise<void> {
  const { body } = await request(withQuery("/events", query), { signal });
  await body!
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream())
    .pipeTo(new WritableStream({ write: ({ data }) => onEvent(JSON.parse(data) as Event) }));
}

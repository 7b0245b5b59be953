import type { Event } from "../../machines/domain/events.ts";
import type { Job } from "../api/records.ts";

const RETRY = 1000;

/** The link carries the token behind its `#`, which no server sees. It is taken out of the address, and kept for this tab. */
export function takeToken(): void {
  const given = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (!given) return;
  sessionStorage.setItem("token", given);
  location.replace("#/");
}

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

async function request(path: string, init: RequestInit, headers = {}): Promise<Response> {
  const authorization = `Bearer ${sessionStorage.getItem("token") ?? ""}`;
  const response = await fetch(`/api/v1${path}`, { ...init, headers: { authorization, ...headers } });
  if (response.ok) return response;
  throw new ApiError(response.status, ((await response.json()) as { error: { message: string } }).error.message);
}

export async function get<Answer>(path: string, signal?: AbortSignal): Promise<Answer> {
  return (await (await request(path, { signal })).json()) as Answer;
}

export async function post<Answer>(path: string, body: object = {}): Promise<Answer> {
  const response = await request(
    path,
    { method: "POST", body: JSON.stringify(body) },
    { "content-type": "application/json" },
  );
  return (await response.json()) as Answer;
}

/** Starts a job. If its agent has a price, the person is asked first. */
export async function startJob(body: object): Promise<Job> {
  try {
    return await post<Job>("/jobs", body);
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 402 && confirm(`${error.message}\n\nAgree to it?`)))
      throw error;
    return post<Job>("/jobs", { ...body, confirmCost: true });
  }
}

/** Follows a conversation from its beginning, and takes up again where it was cut off. `EventSource` cannot send a token. */
export async function follow(
  id: string,
  signal: AbortSignal,
  onEvents: (events: readonly Event[]) => void,
): Promise<void> {
  for (let last = 0; !signal.aborted; await new Promise((resolve) => setTimeout(resolve, RETRY))) {
    try {
      const response = await request(
        `/events?id=${encodeURIComponent(id)}`,
        { signal },
        { "last-event-id": String(last) },
      );
      const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", part; !(part = await reader.read()).done;) {
        const lines = part.value.split("\n");
        lines[0] = rest + lines[0]!;
        rest = lines.pop()!;
        const events = lines.flatMap((line) => (line.startsWith("data: ") ? (JSON.parse(line.slice(6)) as Event) : []));
        last = events.at(-1)?.seq ?? last;
        if (events.length > 0) onEvents(events);
      }
      return;
    } catch {
      // The header says that the daemon is away.
    }
  }
}

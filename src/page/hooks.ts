import { useEffect, useState, useSyncExternalStore } from "react";
import { messageOf } from "../../machines/domain/failure.ts";
import { get } from "./api.ts";

/** Between two reads, even while a flood of events asks for more. */
const GAP = 150;
/** For what is costly to read, which a change then leaves alone. */
export const SELDOM = 60_000;
const changes = new EventTarget();

/** Has all that is on show read again. */
export const refresh = (): void => void changes.dispatchEvent(new Event("change"));

/** The route's latest answer. It keeps that while the daemon is away, and goes on asking. */
export function useLive<Data>(path: string, interval = 1000): { readonly data?: Data; readonly error?: unknown } {
  const [state, setState] = useState<{ path: string; data?: Data; error?: unknown }>({ path });
  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    const pause = (millis: number): Promise<unknown> => new Promise((resolve) => setTimeout(resolve, millis));
    let wake = (): void => {};
    if (interval < SELDOM) changes.addEventListener("change", () => wake(), { signal });
    async function poll(): Promise<void> {
      while (!signal.aborted) {
        const asked = new Promise<void>((resolve) => (wake = resolve));
        const next = await get<Data>(path, signal).then(
          (data) => ({ data, error: undefined }),
          (error: unknown) => ({ error }),
        );
        if (!signal.aborted) setState((before) => ({ ...(before.path === path && before), path, ...next }));
        await Promise.all([pause(GAP), Promise.race([asked, pause(interval)])]);
      }
    }
    void poll();
    return () => leaving.abort();
  }, [path, interval]);
  return state.path === path ? state : {};
}

export interface Action {
  readonly busy: boolean;
  readonly error: string | undefined;
  readonly run: (work: () => Promise<unknown>) => void;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ busy: false, error: undefined });
  function run(work: () => Promise<unknown>): void {
    setState({ busy: true, error: undefined });
    void work()
      .then(() => undefined, messageOf)
      .then((error) => setState({ busy: false, error }))
      .then(refresh);
  }
  return { ...state, run };
}

function onHashChange(notify: () => void): () => void {
  addEventListener("hashchange", notify);
  return () => removeEventListener("hashchange", notify);
}

/** The parts of the address after `#/`. */
export function useRoute(): string[] {
  return useSyncExternalStore(onHashChange, () => location.hash)
    .split("/")
    .slice(1);
}

import { useSyncExternalStore } from "react";
import { path, withQuery } from "./data/http.ts";

export interface Route {
  readonly view: string;
  readonly id: string;
  readonly query: URLSearchParams;
}

function onHashChange(notify: () => void): () => void {
  addEventListener("hashchange", notify);
  return () => removeEventListener("hashchange", notify);
}

/** The address is `#/VIEW/ID?QUERY`. */
export function useRoute(): Route {
  const hash = useSyncExternalStore(onHashChange, () => location.hash);
  const [, view = "", id = "", query = ""] = /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(hash) ?? [];
  return { view, id, query: new URLSearchParams(query) };
}

/** Where in a conversation to open: at a job, at the event in which a search has found a text, or at its changes. */
export type Place = { readonly job?: string; readonly at?: number; readonly text?: string; readonly tab?: "changes" };

export const conversationLink = (id: string, place: Place = {}): string => withQuery(path`#/c/${id}`, place);
export const comparisonLink = (ids: readonly string[]): string => `#/compare/${ids.join(",")}`;
export const planLink = (id: string): string => path`#/plan/${id}`;

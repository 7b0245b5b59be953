import type { Conversation, Job, Listing } from "./records.ts";

type ListOptions = { readonly all?: boolean; readonly under?: string; readonly latest?: number };

const oldestFirst = (a: Job | Conversation, b: Job | Conversation): number =>
  Number(a.createdAt > b.createdAt) - Number(a.createdAt < b.createdAt);

/** Stored rows come in pages, from the newest to the oldest. A conversation can be on several. */
export async function wholeListing<Place>(
  call: (params: ListOptions & { place?: Place }) => Promise<Listing & { readonly place?: Place }>,
  options: ListOptions,
): Promise<Listing> {
  const pages: Listing[] = [];
  let [{ latest }, place]: [ListOptions, Place?] = [options];
  do {
    const page = await call({ ...options, latest, place });
    pages.unshift(page);
    [latest, place] = [latest && latest - page.jobs.length, page.place];
  } while (place);
  const conversations = new Map(pages.flatMap((page) => page.conversations).map((one) => [one.id, one]));
  return {
    jobs: pages.flatMap(({ jobs }) => jobs).sort(oldestFirst),
    conversations: [...conversations.values()].sort(oldestFirst),
  };
}

import { MutationCache, QueryClient } from "@tanstack/react-query";

/** Between two rounds of reading, even while a flood of events asks for more. */
const GAP = 200;

/** The first parts of query keys. What is `live` is read again at each event, and the `inbox` even in a hidden tab. */
export type Freshness = "inbox" | "live" | "seldom";

export const client: QueryClient = new QueryClient({
  // The daemon is on this machine, so the browser's idea of being offline says nothing.
  defaultOptions: { queries: { networkMode: "always", retry: false }, mutations: { networkMode: "always" } },
  mutationCache: new MutationCache({ onSettled: () => readAgain("inbox", "live") }),
});

export async function readAgain(...kinds: Freshness[]): Promise<void> {
  await Promise.all(kinds.map((kind) => client.invalidateQueries({ queryKey: [kind] })));
}

let [isOutdated, isReading] = [false, false];

/** A read that is under way may have missed the event, so another follows it. */
export async function noteEvent(): Promise<void> {
  isOutdated = true;
  if (isReading) return;
  isReading = true;
  while (isOutdated) {
    const read = (kind: Freshness) => client.invalidateQueries({ queryKey: [kind] }, { cancelRefetch: false });
    const kinds: Freshness[] = document.hidden ? ["inbox"] : ["inbox", "live"];
    isOutdated = kinds.some((kind) => client.isFetching({ queryKey: [kind] }) > 0);
    await Promise.all([...kinds.map(read), new Promise((resolve) => setTimeout(resolve, GAP))]);
  }
  isReading = false;
}

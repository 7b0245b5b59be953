import { BroadcastChannel, createLeaderElection } from "broadcast-channel";
import { noteEvent } from "./client.ts";
import { readEvents } from "./http.ts";

const RETRY = 1000;
/** Events that come within this time are announced together. */
const BATCH = 30;

/** A browser has six connections to a server. So one tab listens for events, and tells the others when to read again. */
export async function shareEventStream(): Promise<never> {
  const channel = new BroadcastChannel<null>("events", { type: "native" });
  channel.addEventListener("message", () => void noteEvent());
  let timer: number | undefined;
  function announce(): void {
    timer ??= setTimeout(() => {
      timer = undefined;
      void channel.postMessage(null);
      void noteEvent();
    }, BATCH);
  }
  await createLeaderElection(channel).awaitLeadership();
  for (;;) {
    // The reads that follow a break find out what has happened, and say so.
    await readEvents({ brief: true }, announce).catch(() => {});
    announce();
    await new Promise((resolve) => setTimeout(resolve, RETRY));
  }
}

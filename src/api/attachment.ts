import { LEASE } from "../../machines/domain/parting.ts";
import type { Backend } from "./backend.ts";
import type { Attachment, AttachOptions } from "./orchestrator.ts";

/** Returns `Orchestrator.attach`, which keeps each lease renewed for as long as it is held. */
export function attachOver(backend: Backend): (id: string, options?: AttachOptions) => Promise<Attachment> {
  const renewals = new Map<string, NodeJS.Timeout>();

  return async (id, { mcpServers = [], parting = "keep" } = {}) => {
    const take = () => backend.call("attach", { id, mcpServers, parting });
    const snapshot = await take();
    const lost = Promise.withResolvers<unknown>();
    const stop = (): void => clearInterval(timer);
    const timer = setInterval(() => void take().catch(lost.resolve), LEASE / 3).unref();
    void lost.promise.then(stop);
    clearInterval(renewals.get(id));
    renewals.set(id, timer);
    return {
      ...snapshot,
      lost: lost.promise,
      async detach(how) {
        clearInterval(renewals.get(id));
        renewals.delete(id);
        await backend.call("detach", { id, parting: how });
      },
    };
  };
}

import { isRecord } from "../wire/message.ts";
import type { LocalProtocol } from "./protocol.ts";

/** For a protocol that saves a session as its id and its totals of usage. */
export const sessionById: LocalProtocol["session"] = {
  idOf: (state) => (isRecord(state) && typeof state.id === "string" ? state.id : undefined),
  withId: (id) => ({ id, totals: {} }),
};

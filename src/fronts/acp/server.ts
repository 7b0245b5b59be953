import { setImmediate } from "node:timers/promises";
import { isRecord, RPC, RpcError } from "../../../adapters/wire/message.ts";
import { Peer, unknownMethod } from "../../../adapters/wire/peer.ts";
import { VERSION } from "../../../adapters/wire/version.ts";
import type { Stdio } from "../front.ts";
import { invalid, translated } from "./errors.ts";
import { checked, type Method, PARAMS, type Params } from "./params.ts";
import { EditorSessions, type SessionsOptions } from "./sessions.ts";

const GREETING = {
  protocolVersion: 1,
  agentInfo: { name: "agentctl", version: VERSION },
  authMethods: [],
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, audio: false, embeddedContext: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { resume: {}, list: {}, close: {}, delete: {} },
  },
};

const HANDLERS: { [M in Exclude<Method, "initialize">]: (sessions: EditorSessions, params: Params<M>) => unknown } = {
  authenticate(_, { methodId }) {
    throw invalid(`There is no auth method "${methodId}". Sign in with the agent's own command.`);
  },
  "session/new": (sessions, params) => sessions.create(params),
  "session/load": (sessions, params) => sessions.reopen(params, true),
  "session/resume": (sessions, params) => sessions.reopen(params, false),
  "session/list": (sessions, params) => sessions.list(params),
  "session/close": (sessions, { sessionId }) => sessions.close(sessionId),
  "session/delete": (sessions, { sessionId }) => sessions.delete(sessionId),
  "session/set_config_option": (sessions, { sessionId, configId, value }) =>
    sessions.get(sessionId).choose(configId, value),
  "session/prompt": (sessions, { sessionId, prompt }) => sessions.get(sessionId).prompt(prompt),
};

/** Serves ACP v1. Resolves when the input has ended and every session has been let go. */
export async function serveAcp({ input, output, warn, ...options }: Stdio & SessionsOptions): Promise<void> {
  let sessions: EditorSessions | undefined;
  /** By session: a request that those behind it must wait for, as a prompt sent right behind a resume. */
  const underWay = new Map<unknown, Promise<unknown>>();

  function inOrder(sessionId: unknown, work: () => unknown, blocksOthers: boolean): unknown {
    const before = underWay.get(sessionId);
    if (!blocksOthers) return before ? before.then(work) : work();
    const result = before ? before.then(work) : Promise.try(work);
    const done = Promise.allSettled([result]).then(async () => {
      await setImmediate();
      if (underWay.get(sessionId) === done) underWay.delete(sessionId);
    });
    underWay.set(sessionId, done);
    return result;
  }

  function initialize({ clientCapabilities: capabilities }: Params<"initialize">): object {
    sessions ??= new EditorSessions(
      {
        subagents: Boolean(capabilities?.subagents),
        notices: Boolean(capabilities?.session?.notices),
        update: (sessionId, update) => peer.notify("session/update", { sessionId, update }),
        askPermission: (params, signal) => peer.request("session/request_permission", params, signal),
        showForm: capabilities?.elicitation?.form
          ? (params, signal) => peer.request("elicitation/create", params, signal)
          : undefined,
        room: () => output.room(),
        warn,
      },
      options,
    );
    return GREETING;
  }

  async function onRequest(method: string, given: unknown): Promise<unknown> {
    if (!Object.hasOwn(PARAMS, method)) throw unknownMethod(method);
    if (method === "initialize") return initialize(checked(method, given));
    if (!sessions) throw new RpcError(RPC.invalidRequest, "Send initialize first.");
    const params = checked(method as Method, given);
    const sessionId = "sessionId" in params ? params.sessionId : undefined;
    const handler = HANDLERS[method as keyof typeof HANDLERS] as (sessions: EditorSessions, params: unknown) => unknown;
    try {
      return await inOrder(sessionId ?? {}, () => handler(sessions!, params), method !== "session/prompt");
    } catch (error) {
      throw translated(error, sessionId);
    }
  }

  const peer = new Peer({
    input,
    output,
    onRequest,
    onNotification(method, params) {
      const sessionId = isRecord(params) ? params.sessionId : undefined;
      if (method === "session/cancel" && typeof sessionId === "string")
        inOrder(sessionId, () => sessions?.cancel(sessionId), false);
    },
    withdrawal: { method: "$/cancel_request", answered: true },
    skipsLongLines: true,
  });
  await peer.closed;
  await Promise.all(underWay.values());
  await sessions?.leave();
  // For the last responses to be written.
  await setImmediate();
}

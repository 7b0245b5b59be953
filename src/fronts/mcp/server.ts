import type { Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { isRecord } from "../../../adapters/wire/message.ts";
import { Peer, unknownMethod } from "../../../adapters/wire/peer.ts";
import { VERSION } from "../../../adapters/wire/version.ts";
import type { Stdio } from "../front.ts";
import { installedAgents } from "./calls.ts";
import { INSTRUCTIONS, listTools } from "./definitions.ts";
import { Questions } from "./questions.ts";
import type { McpRequest } from "./request.ts";
import { introduced, META, selfDescribed, STATELESS, TASKS_EXTENSION, UNINTRODUCED } from "./revisions.ts";
import { Tasks } from "./tasks.ts";
import { Tools } from "./tools.ts";

const SERVER = { name: "agentctl", version: VERSION };
const CORE_TASKS = { list: {}, cancel: {}, requests: { tools: { call: {} } } };
/** The tools depend on what is installed, and on who asks. */
const UNCACHED = { ttlMs: 0, cacheScope: "private" };
const MAY_WAIT = ["tools/call", "tasks/result"];

export interface McpOptions extends Pick<Stdio, "input" | "connect"> {
  readonly output: Writable;
  /** For how long the host is known to wait for a call. */
  readonly callSeconds?: number;
  /** Confine every job, asked for or not. */
  readonly sandbox?: boolean;
}

/** Serves three revisions on one connection. Resolves at the end of input. */
export async function serveMcp({ input, output, connect, callSeconds, sandbox = false }: McpOptions): Promise<void> {
  const [tools, tasks] = [new Tools(sandbox ? { sandbox } : {}), new Tasks()];
  const questions = new Questions(connect, (params, signal) => peer.request("elicitation/create", params, signal));
  const brief = new Set<Promise<object>>();
  let agreed = UNINTRODUCED;

  async function route(method: string, request: McpRequest): Promise<object> {
    const { client, params } = request;
    const stateless = client.revision === STATELESS;
    if (method === "initialize") {
      agreed = introduced(params);
      const capabilities = { tools: {}, ...(agreed.tasks && { tasks: CORE_TASKS }) };
      return { protocolVersion: agreed.revision, capabilities, serverInfo: SERVER, instructions: INSTRUCTIONS };
    }
    if (method === "server/discover") {
      const capabilities = { tools: {}, extensions: { [TASKS_EXTENSION]: {} } };
      return { supportedVersions: [STATELESS], capabilities, instructions: INSTRUCTIONS, ...UNCACHED };
    }
    if (method === "tools/list") {
      await using orchestrator = await connect();
      const offered = listTools(await installedAgents(orchestrator), {
        asTasks: client.tasks === "core",
        inside: orchestrator.inside,
        limits: client.limits,
        sandbox,
      });
      return { tools: offered, ...(stateless && UNCACHED) };
    }
    if (method === "tools/call") return tools.call(request);
    if (method.startsWith("tasks/")) return tasks.serve(method, request);
    if (method === "ping" && !stateless) return {};
    throw unknownMethod(method);
  }

  function progressFor({ _meta }: Record<string, unknown>): McpRequest["progress"] {
    const progressToken = isRecord(_meta) ? _meta.progressToken : undefined;
    if (typeof progressToken !== "string" && typeof progressToken !== "number") return undefined;
    let progress = 0;
    return (message) => peer.notify("notifications/progress", { progressToken, progress: ++progress, message });
  }

  async function onRequest(method: string, given: unknown, signal: AbortSignal): Promise<object> {
    const params = isRecord(given) ? given : {};
    const described = selfDescribed(method, params) ?? agreed;
    const waits = callSeconds !== undefined && { usualWait: callSeconds, longestWait: callSeconds };
    const client = { ...described, limits: { ...described.limits, ...waits } };
    const answer = route(method, { params, client, signal, connect, questions, progress: progressFor(params) });
    if (!MAY_WAIT.includes(method)) brief.add(answer);
    const result = await answer.finally(() => brief.delete(answer));
    return client.revision === STATELESS
      ? { resultType: "complete", ...result, _meta: { [`${META}serverInfo`]: SERVER } }
      : result;
  }

  const withdrawal = { method: "notifications/cancelled", answered: false };
  const peer: Peer = new Peer({ input, output, onRequest, withdrawal, skipsLongLines: true });
  await peer.closed;
  await Promise.allSettled(brief);
  await setImmediate();
  peer.abandon();
}

import type { Readable, Writable } from "node:stream";
import { isRecord, RPC, RpcError } from "../../../adapters/wire/message.ts";
import { Peer, unknownMethod } from "../../../adapters/wire/peer.ts";
import { failureOf } from "../../../machines/failure.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import { VERSION } from "../../socket/protocol.ts";
import { checkArguments } from "./arguments.ts";
import { CALLS } from "./calls.ts";
import { INSTRUCTIONS, listTools, type ToolName } from "./definitions.ts";
import { refusalResult } from "./results.ts";

/** Newest first. */
const REVISIONS = ["2025-11-25", "2025-06-18"];
/** A call must return within 25 s: after about 30, Codex hands the turn back to its model without the result. */
const CALL_SECONDS = 24;

export interface McpOptions {
  readonly input: Readable;
  readonly output: Writable;
  /** Called for each request, so a server that sits idle holds no connection and outlives a restart of the daemon. */
  readonly connect: () => Promise<Orchestrator>;
  readonly callSeconds?: number;
}

/** Resolves at the end of input. */
export async function serveMcp({ input, output, connect, callSeconds = CALL_SECONDS }: McpOptions): Promise<void> {
  async function callTool({ name, arguments: given }: Record<string, unknown>, signal: AbortSignal): Promise<object> {
    if (typeof name !== "string" || !Object.hasOwn(CALLS, name))
      throw new RpcError(RPC.invalidParams, `Unknown tool: ${JSON.stringify(name)}`);
    const deadline = performance.now() + callSeconds * 1000;
    try {
      const args = checkArguments(name as ToolName, given ?? undefined);
      await using orchestrator = await connect();
      return await CALLS[name as ToolName](
        { orchestrator, signal, timeLeft: () => Math.max(0, deadline - performance.now()) / 1000 },
        args,
      );
    } catch (error) {
      return refusalResult(failureOf(error));
    }
  }

  async function onRequest(method: string, given: unknown, signal: AbortSignal): Promise<object> {
    const params = isRecord(given) ? given : {};
    switch (method) {
      case "initialize":
        return {
          protocolVersion: REVISIONS.find((revision) => revision === params.protocolVersion) ?? REVISIONS[0],
          capabilities: { tools: {} },
          serverInfo: { name: "agentctl", version: VERSION },
          instructions: INSTRUCTIONS,
        };
      case "ping":
        return {};
      case "tools/list": {
        await using orchestrator = await connect();
        return { tools: listTools((await orchestrator.agents()).filter(({ installed }) => installed)) };
      }
      case "tools/call":
        return callTool(params, signal);
      default:
        throw unknownMethod(method);
    }
  }

  const peer = new Peer({
    input,
    output,
    onRequest,
    withdrawal: { method: "notifications/cancelled", answered: false },
  });
  await peer.closed;
  peer.abandon();
}

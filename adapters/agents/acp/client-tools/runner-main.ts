// The runner: it does what has been allowed, and decides nothing.
import { RPC, RpcError } from "../../../wire/message.ts";
import { Peer, unknownMethod } from "../../../wire/peer.ts";
import { KEPT_OUTPUT } from "../../command-result.ts";
import type { FileRead, FileWrite, TerminalExited, TerminalOrder } from "./contract.ts";
import { Terminal } from "./terminal.ts";
import { readTextFile, writeTextFile } from "./text-files.ts";

const terminals = new Map<string, Terminal>();

function create(order: TerminalOrder): object {
  const { terminalId } = order;
  const terminal = new Terminal(order);
  terminals.set(terminalId, terminal);
  void terminal.exited.then((status) => {
    const output = terminal.output().output.slice(-KEPT_OUTPUT - 1);
    peer.notify("exited", { terminalId, output, ...status } satisfies TerminalExited);
  });
  return { terminalId };
}

function onRequest(method: string, params: unknown): unknown {
  if (method === "fs/read_text_file") return { content: readTextFile(params as FileRead) };
  if (method === "fs/write_text_file") return writeTextFile(params as FileWrite);
  if (method === "terminal/create") return create(params as TerminalOrder);
  const { terminalId } = params as { terminalId: string };
  const terminal = terminals.get(terminalId);
  if (!terminal) throw new RpcError(RPC.notFound, `There is no terminal "${terminalId}".`);
  if (method === "terminal/output") return terminal.output();
  if (method === "terminal/wait_for_exit") return terminal.exited;
  if (method === "terminal/release") terminals.delete(terminalId);
  else if (method !== "terminal/kill") throw unknownMethod(method);
  return terminal.kill();
}

const peer = new Peer({
  input: process.stdin,
  output: process.stdout,
  withdrawal: { method: "$/cancel_request", answered: true },
  onRequest,
});
void peer.closed.then(() => process.exit());

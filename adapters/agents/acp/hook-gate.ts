// Lets a hook of the agent put a tool call to the gate, as if the agent had asked for permission.
import { randomBytes } from "node:crypto";
import { createServer, type Server, type Socket } from "node:net";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { isDeepStrictEqual } from "node:util";
import { shellWords } from "../../process/shell-words.ts";
import type { Launch } from "../adapter.ts";
import { PermissionAsked, type ToolCall } from "./messages.ts";
import { respond } from "./permission.ts";

/** Sends its input as one line, and exits with 0 only if the answer is yes. */
const HOOK_PROGRAM = `process.exitCode = 2;
let answer = "";
const socket = require("node:net").connect(process.argv[2]);
socket.on("data", (chunk) => (answer += chunk));
socket.on("close", () => (answer === "allow" ? (process.exitCode = 0) : console.error("Permission was denied.")));
require("node:stream/consumers").json(process.stdin).then((input) => socket.write(JSON.stringify(input) + "\\n"));
`;

const OPTIONS = [
  { optionId: "allow", kind: "allow_once" },
  { optionId: "deny", kind: "reject_once" },
];

type Ask = (params: unknown, signal: AbortSignal) => Promise<object>;

export class HookGate {
  readonly #server: Server;
  readonly #ask: Ask;
  /** By the id of each call that the gate has allowed and the agent has not asked about, its input. */
  readonly #allowed = new Map<string, unknown>();
  /** For a shell. */
  readonly command: string;

  constructor({ host }: Launch, callIn: (input: unknown) => ToolCall, ask: Ask) {
    this.#ask = ask;
    const program = host.file("hook-gate.cjs", HOOK_PROGRAM);
    // No longer than the name of our own socket beside it, since the length of a socket's path is limited.
    const name = randomBytes(4).toString("base64url");
    const address = process.platform === "win32" ? `\\\\.\\pipe\\agentctl-hook-${name}` : join(dirname(program), name);
    this.command = shellWords([process.execPath, program, address]);
    this.#server = createServer((socket) => this.#serve(socket, callIn)).unref();
    this.#server.on("error", ({ message }) => host.log("A hook cannot reach the gate", { message })).listen(address);
  }

  /** The agent goes on to ask about a call that its hook has let pass. That is not put to the gate twice. */
  onPermission(params: unknown, signal: AbortSignal): Promise<object> {
    const { toolCall, options = [] } = PermissionAsked.safeParse(params).data ?? {};
    const id = toolCall?.toolCallId ?? "";
    const isAllowed = this.#allowed.has(id) && isDeepStrictEqual(this.#allowed.get(id), toolCall?.rawInput);
    this.#allowed.delete(id);
    return isAllowed ? Promise.resolve(respond(options, "allow")) : this.#ask(params, signal);
  }

  close(): void {
    this.#server.close();
  }

  #serve(socket: Socket, callIn: (input: unknown) => ToolCall): void {
    const withdrawal = new AbortController();
    const decide = async (line: string): Promise<boolean> => {
      const toolCall = callIn(JSON.parse(line));
      const answer = await this.#ask({ toolCall, options: OPTIONS }, withdrawal.signal);
      const isAllowed = isDeepStrictEqual(answer, respond(OPTIONS, "allow"));
      if (isAllowed) this.#allowed.set(toolCall.toolCallId, toolCall.rawInput);
      return isAllowed;
    };
    const lines = createInterface({ input: socket }).on("error", () => socket.destroy());
    const giveUp = (): void => withdrawal.abort();
    socket.on("close", giveUp).on("error", () => socket.destroy());
    lines.once("line", (line) => {
      void decide(line)
        .catch(() => false)
        .then((isAllowed) => socket.off("close", giveUp).end(isAllowed ? "allow" : "deny"));
    });
  }
}

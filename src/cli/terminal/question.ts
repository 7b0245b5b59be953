import { openSync } from "node:fs";
import { setImmediate, setTimeout } from "node:timers/promises";
import type { ReadStream } from "node:tty";
import type { Answer } from "../../../machines/domain/approval.ts";
import { oneLine, revealed } from "../../text/safe.ts";
import type { Output } from "../output.ts";
import type { Screen } from "./screen.ts";

/** Keys that were typed before the question arrive in this time, and must not answer it. */
const TYPE_AHEAD = 50;
const ANSWERS = new Map<string, Answer>([
  ["y", "allow"],
  ["yes", "allow"],
  ["", "deny"],
  ["n", "deny"],
  ["no", "deny"],
]);
const KEY = { interrupt: "\x03", end: "\x04", backspace: "\x7f" };

interface Question {
  readonly summary: string;
  readonly details: string;
}

export interface TerminalGate {
  readonly put: (question: Question, signal: AbortSignal) => Promise<Answer>;
  close(): void;
}

/** With the prompt piped in, the keyboard is still there. */
function keyboard(usedStdin: boolean): ReadStream | undefined {
  if (!usedStdin) return process.stdin.isTTY ? process.stdin : undefined;
  try {
    const { ReadStream } = process.getBuiltinModule("node:tty");
    return new ReadStream(openSync(process.platform === "win32" ? String.raw`\\.\CONIN$` : "/dev/tty", "r+"));
  } catch {
    return undefined;
  }
}

/** Asks one question at a time. Undefined if there is no terminal to ask at. */
export function terminalGate({ screen }: Output, usedStdin: boolean): TerminalGate | undefined {
  const keys = screen.isTerminal ? keyboard(usedStdin) : undefined;
  if (!keys) return undefined;
  const closing = new AbortController();
  let queue: Promise<unknown> = Promise.resolve();
  return {
    put(question, withdrawn) {
      const answer = queue.then(() => put(screen, keys, question, AbortSignal.any([withdrawn, closing.signal])));
      queue = answer.catch(() => {});
      return answer;
    },
    close() {
      closing.abort();
      // Unlike stdin, a terminal that we opened goes on reading while paused, and would keep the process alive.
      if (keys !== process.stdin) keys.unref();
    },
  };
}

async function put(screen: Screen, keys: ReadStream, question: Question, signal: AbortSignal): Promise<Answer> {
  signal.throwIfAborted();
  const answer = Promise.withResolvers<Answer>();
  const summary = revealed(question.summary);
  let typed: string | undefined;
  const draw = (): void =>
    screen.question(`? Allow ${oneLine(summary, Math.max(12, screen.width - 20))}? [y/N] ${typed}`);

  function onKeys(chunk: Buffer): void {
    for (const key of chunk.toString()) {
      // Raw mode has turned the signal off.
      if (key === KEY.interrupt) return void process.emit("SIGINT", "SIGINT");
      if (typed === undefined) continue;
      const meant =
        key === KEY.end ? "deny" : key === "\r" || key === "\n" ? ANSWERS.get(typed.toLowerCase()) : undefined;
      if (meant) return answer.resolve(meant);
      typed =
        key === KEY.backspace || key === "\b"
          ? typed.slice(0, -1)
          : key < " "
            ? ""
            : (typed + key.replace(/\W/, "")).slice(0, 4);
      draw();
    }
  }
  const withdraw = (): void => {
    screen.question("");
    answer.resolve("deny");
  };

  signal.addEventListener("abort", withdraw);
  keys.setRawMode(true).on("data", onKeys).resume();
  try {
    await setTimeout(TYPE_AHEAD, undefined, { signal });
    // On a busy machine the timer can come due before the keyboard has been read at all.
    await setImmediate(undefined, { signal });
    screen.tell({ gutter: "? ", gutterColour: "yellow", colour: "bold" }, summary);
    screen.tell({ gutter: "?   ", gutterColour: "yellow" }, question.details);
    typed = "";
    draw();
    return await answer.promise;
  } finally {
    signal.removeEventListener("abort", withdraw);
    keys.off("data", onKeys).pause().setRawMode(false);
    screen.question("");
  }
}

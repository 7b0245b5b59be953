import { openSync } from "node:fs";
import { setImmediate, setTimeout } from "node:timers/promises";
import type { ReadStream } from "node:tty";
import { Semaphore } from "../../../adapters/wire/semaphore.ts";
import { harmless, widthOf } from "../../text/safe.ts";
import type { Output } from "../output.ts";
import type { Screen } from "./screen.ts";

/** Keys that were typed before the question arrive in this time, and must not answer it. */
const TYPE_AHEAD = 50;
const KEY = { interrupt: "\x03", end: "\x04" };

/** A person's turn at the keyboard. */
export interface Dialogue {
  readonly screen: Screen;
  /** Undefined at the end of input. The prompt must leave room on its line. */
  readLine(prompt: string): Promise<string | undefined>;
}

export interface Keyboard {
  /** One dialogue at a time. It rejects when the signal fires. */
  readonly converse: <Result>(talk: (dialogue: Dialogue) => Promise<Result>, signal: AbortSignal) => Promise<Result>;
  close(): void;
}

/** With the prompt piped in, the keyboard is still there. */
function openKeys(usedStdin: boolean): ReadStream | undefined {
  if (!usedStdin) return process.stdin.isTTY ? process.stdin : undefined;
  try {
    const { ReadStream } = process.getBuiltinModule("node:tty");
    return new ReadStream(openSync(process.platform === "win32" ? String.raw`\\.\CONIN$` : "/dev/tty", "r+"));
  } catch {
    return undefined;
  }
}

/** Undefined if there is no terminal to ask at. */
export function openKeyboard({ screen }: Output, usedStdin: boolean): Keyboard | undefined {
  const keys = screen.isTerminal ? openKeys(usedStdin) : undefined;
  if (!keys) return undefined;
  const closing = new AbortController();
  const queue = new Semaphore(1);
  return {
    converse: (talk, withdrawn) =>
      queue.pass(() => converse(screen, keys, talk, AbortSignal.any([withdrawn, closing.signal]))),
    close() {
      closing.abort();
      // Unlike stdin, a terminal that we opened goes on reading while paused, and would keep the process alive.
      if (keys !== process.stdin) keys.unref();
    },
  };
}

/** Backspace takes a character back, and any other control key the whole line. */
export function withKey(typed: string, key: string): string {
  if (key === "\x7f" || key === "\b") return typed.replace(/.$/su, "");
  return key < " " ? "" : typed + harmless(key);
}

/** As much of the text's end as fits. */
export function endOf(text: string, width: number): string {
  const characters = Array.from(text).slice(-width);
  while (characters.length > 0 && widthOf(characters.join("")) > width) characters.shift();
  return characters.join("");
}

async function converse<Result>(
  screen: Screen,
  keys: ReadStream,
  talk: (dialogue: Dialogue) => Promise<Result>,
  signal: AbortSignal,
): Promise<Result> {
  signal.throwIfAborted();
  const decoder = new TextDecoder();
  let line: ({ readonly prompt: string; typed: string } & PromiseWithResolvers<string | undefined>) | undefined;
  const draw = (): void =>
    screen.question(line ? line.prompt + endOf(line.typed, screen.width - widthOf(line.prompt)) : "");

  // Undefined until the first prompt. After that, what is pasted beyond one line answers the next.
  let unread: string[] | undefined;

  function finish(text: string | undefined): void {
    line?.resolve(text);
    line = undefined;
  }
  function takeKeys(): void {
    while (line && unread?.length) {
      const key = unread.shift()!;
      if (key === KEY.end) finish(undefined);
      else if (key === "\r" || key === "\n") finish(line.typed);
      else line.typed = withKey(line.typed, key);
    }
    draw();
  }
  function onKeys(chunk: Buffer): void {
    const text = decoder.decode(chunk, { stream: true });
    // Raw mode has turned the signal off.
    if (text.includes(KEY.interrupt)) return void process.emit("SIGINT", "SIGINT");
    // oxlint-disable-next-line no-control-regex
    unread &&= [...unread, ...Array.from(text.replace(/\x1b[[O][0-?]*[@-~]|(?<=\r)\n/g, ""))];
    takeKeys();
  }
  function readLine(prompt: string): Promise<string | undefined> {
    signal.throwIfAborted();
    const { promise } = (line = { prompt, typed: "", ...Promise.withResolvers<string | undefined>() });
    unread ??= [];
    takeKeys();
    return promise;
  }
  function withdraw(): void {
    line?.reject(signal.reason);
    screen.question("");
  }

  signal.addEventListener("abort", withdraw);
  keys.setRawMode(true).on("data", onKeys).resume();
  try {
    await setTimeout(TYPE_AHEAD, undefined, { signal });
    // On a busy machine the timer can come due before the keyboard has been read at all.
    await setImmediate(undefined, { signal });
    return await talk({ screen, readLine });
  } finally {
    signal.removeEventListener("abort", withdraw);
    keys.off("data", onKeys).pause().setRawMode(false);
    screen.question("");
  }
}

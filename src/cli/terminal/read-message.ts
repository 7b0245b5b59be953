import { createInterface, type Key } from "node:readline";

/** With this on, a terminal marks what is pasted, so that its line breaks do not send the message. */
const MARK_PASTES = { on: "\x1b[?2004h", off: "\x1b[?2004l" };
const CONTINUATION = "… ";
/** Stands for a line break in a prompt that is recalled, since readline edits only one line. */
const BREAK = "⏎";

/** Undefined if the person leaves. `earlier` are the messages to recall, the newest first. */
export function readMessage(prompt: string, earlier: readonly string[]): Promise<string | undefined> {
  const { stdin: input, stderr: output } = process;
  const history = earlier.map((message) => message.replaceAll("\n", BREAK));
  const reader = createInterface({ input, output, prompt, history, historySize: 500, removeHistoryDuplicates: true });
  const { promise, resolve } = Promise.withResolvers<string | undefined>();
  let lines: string[] = [];
  let isPasting = false;

  function onKey(_: unknown, { name }: Key = {}): void {
    if (name === "paste-start" || name === "paste-end") isPasting = name === "paste-start";
  }
  function ask(): void {
    reader.setPrompt(lines.length > 0 ? CONTINUATION : prompt);
    reader.prompt(true);
  }
  function onLine(line: string): void {
    const goesOn = !isPasting && line.endsWith("\\");
    lines.push(goesOn ? line.slice(0, -1) : line);
    if (isPasting || goesOn) return ask();
    // A terminal that marks no pastes still delivers one in a single read.
    const count = lines.length;
    setImmediate(() => count === lines.length && sendIfWhole());
  }
  function sendIfWhole(): void {
    if (reader.line === "" && lines.join("").trim() !== "")
      return resolve(lines.join("\n").replaceAll(BREAK, "\n").trimEnd());
    if (reader.line === "") lines = [];
    ask();
  }
  function onInterrupt(): void {
    if (reader.line === "" && lines.length === 0) return reader.close();
    lines = [];
    reader.write(null, { ctrl: true, name: "e" });
    reader.write(null, { ctrl: true, name: "u" });
    ask();
  }

  input.on("keypress", onKey);
  reader
    .on("line", onLine)
    .on("SIGINT", onInterrupt)
    .on("close", () => resolve(undefined));
  output.write(MARK_PASTES.on);
  ask();
  return promise.then((message) => {
    input.off("keypress", onKey);
    output.write(MARK_PASTES.off + (message === undefined ? "\n" : ""));
    reader.close();
    return message;
  });
}

import { emitKeypressEvents, type Key } from "node:readline";
import { failureOf } from "../../../machines/domain/failure.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import { frame } from "./frame.ts";
import { Top } from "./state.ts";

const REFRESH = 250;
/** The other screen, with no cursor and no wrapping; and back. */
const [ENTER, LEAVE] = ["\x1b[?1049h\x1b[?25l\x1b[?7l", "\x1b[?7h\x1b[?25h\x1b[?1049l"];

/** Resolves when the user quits, with the terminal as it was. */
export async function runTop(
  first: Orchestrator,
  reconnect: () => Promise<Orchestrator | undefined>,
  interrupted: AbortSignal,
): Promise<void> {
  const { stdin, stdout } = process;
  const top = Object.assign(new Top(), { agents: first as Orchestrator | undefined });
  const size = () => ({ width: Math.max(12, stdout.columns || 80), height: stdout.rows || 24 });
  let [shown, done, wake] = ["", false, (): void => {}];

  function draw(): void {
    const { width, height } = size();
    const screen = `\x1b[H${frame(top, width, height)
      .map((line) => `\x1b[2K${line}`)
      .join("\r\n")}`;
    if (screen !== shown) stdout.write((shown = screen));
  }
  function onKey(text: string | undefined, { name = "", ctrl }: Key): void {
    // A capital A is "always", so that a second press of `a` cannot be.
    const key = text === "A" ? text : name;
    done ||= ctrl ? name === "c" : !top.press(key, { width: size().width, page: size().height - 5 }, text);
    wake();
  }
  function onResize(): void {
    shown = "";
    wake();
  }
  const restore = (): unknown => stdout.write(LEAVE);

  emitKeypressEvents(stdin);
  stdin.setRawMode(true).on("keypress", onKey);
  stdout.on("resize", onResize).write(ENTER);
  process.once("exit", restore);
  try {
    while (!done && !interrupted.aborted) {
      const pause = new Promise<void>((resolve) => (wake = resolve));
      top.agents ??= await reconnect().catch((error: unknown) => void (top.remark = failureOf(error).message));
      if (top.agents)
        await top.refresh(size().width).catch((error: unknown) => {
          const { code, message } = failureOf(error);
          if (code === "daemon.lost") top.agents = undefined;
          else [top.mode, top.remark] = [{ name: "tree" }, message];
        });
      draw();
      using _ = setTimeout(wake, REFRESH);
      await pause;
    }
  } finally {
    process.off("exit", restore);
    restore();
    stdin.off("keypress", onKey).setRawMode(false).pause();
    await top.agents?.close();
  }
}

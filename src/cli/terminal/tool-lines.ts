import { isRecord } from "../../../adapters/wire/message.ts";
import type { Approval } from "../../../machines/domain/approval.ts";
import type { ToolUpdate } from "../../../machines/domain/events.ts";
import { activityLine, harmless, revealed } from "../../text/safe.ts";
import { firstTextIn } from "../../text/tool-call.ts";
import type { Colour } from "./colour.ts";

const HEADLINE = 160;
const OUTPUT_LINES = 6;
/** A call is announced just before it is asked about. Its line waits this long, so that the answer's can take its place. */
const WAIT_FOR_REQUEST = 400;

interface Call {
  words: string;
  title?: string;
  shown?: boolean;
  /** The line of its denial or its question says how it ended. */
  endIsTold?: boolean;
}

export interface ToolLinesOptions {
  readonly tell: (text: string, colour?: Colour) => void;
  /** Whether the last line on the screen is still the last that `tell` wrote. */
  readonly isLatest: () => boolean;
  /** Pending approvals are put to a person on this very screen. */
  readonly asksHere: boolean;
}

/** The end of what a command printed, and its exit code, from wherever its agent puts them. */
function resultOf({ rawOutput, content = [] }: ToolUpdate): { readonly code?: string; readonly lines: string[] } {
  const raw = isRecord(rawOutput) ? rawOutput : { output: rawOutput };
  const output = harmless(typeof raw.output === "string" ? raw.output : (firstTextIn(content) ?? ""));
  const stated = /^Exit code (\d+)\n?/.exec(output);
  const lines = output.slice(stated?.[0].length).split("\n");
  const code = raw.exitCode ?? raw.exit_code;
  return {
    code: typeof code === "number" ? String(code) : stated?.[1],
    lines: lines.filter((line) => line.trim() !== "" && !line.startsWith("```")).slice(-OUTPUT_LINES),
  };
}

/** One job's tool calls and approvals, such that each action has one line, and one more if it fails. */
export class ToolLines {
  readonly #options: ToolLinesOptions;
  readonly #calls = new Map<string, Call>();
  readonly #asked = new Set<string>();
  #held: { readonly call: Call; readonly timer: NodeJS.Timeout } | undefined;
  #latest: Call | undefined;
  /** Paths below it are shown from there. */
  cwd: string | undefined;

  constructor(options: ToolLinesOptions) {
    this.#options = options;
  }

  tool(update: ToolUpdate): void {
    const { toolCallId, title, label, kind, status, rawInput } = update;
    const known = this.#calls.get(toolCallId);
    const open = status === "pending" || status === "in_progress";
    // A call whose input is still an empty object has only a placeholder for a title.
    if (!known && status === "pending" && JSON.stringify(rawInput) === "{}") return;
    const call = known ?? { words: title || kind };
    if (!call.shown && open) call.words = label ?? (rawInput === undefined && known ? call.words : title || kind);
    const isProgress = status === "in_progress" && rawInput === undefined && (call.title ?? title) !== title;
    call.title = title;
    this.#calls.set(toolCallId, call);
    if (isProgress) return this.#tellOfProgress(call, title);
    if (open) return this.#hold(call);
    this.#calls.delete(toolCallId);
    if (call.endIsTold) return;
    if (status === "failed") return this.#tellOfFailure(call, update);
    this.#show(call);
  }

  requested({ id, toolCallId, answer }: Approval): void {
    if (answer !== null || !this.#options.asksHere) return;
    this.#asked.add(id);
    this.#take(toolCallId);
  }

  resolved({ id, toolCallId, answer, answeredBy, summary, granted, always, reason }: Approval): void {
    const words = revealed(summary).replace(/^\[.*?\] /, "");
    const wasAsked = this.#asked.delete(id);
    if (answer === "withdrawn" && !wasAsked) return;
    if (answer === "allow" && answeredBy?.startsWith("mode ")) return this.flush();
    const wasShown = this.#calls.get(toolCallId ?? "")?.shown;
    const call = this.#take(toolCallId);
    const isAbove = wasAsked ? answeredBy === "terminal" : wasShown && this.#isLast(call);
    const what = isAbove ? "" : `: ${this.#headline(answer === "allow" && call.words ? call.words : words)}`;
    call.endIsTold = answer !== "allow";
    this.#latest = call;
    if (answer === "withdrawn") return this.#options.tell(`no longer asks${what}`);
    if (answer === "deny")
      return this.#options.tell(`denied (${answeredBy})${what}${reason ? `, because: ${reason}` : ""}`, "yellow");
    const grant = granted ? `, and from now on ${revealed(always!)}` : "";
    this.#options.tell(`allowed (${answeredBy})${what}${grant}`, "green");
  }

  /** Call before anything else is shown. */
  flush(): void {
    if (this.#held) this.#show(this.#held.call);
  }

  /** A question stands for the call that puts it, and for that call's end. */
  dropHeld(): void {
    if (this.#held) Object.assign(this.#held.call, { shown: true, endIsTold: true });
    this.flush();
  }

  #headline(words: string): string {
    return activityLine(this.cwd ? words.slice(0, 4096).replaceAll(`${this.cwd}/`, "") : words, HEADLINE);
  }

  #isLast(call: Call): boolean {
    return this.#latest === call && this.#options.isLatest();
  }

  #hold(call: Call): void {
    if (call.shown || this.#held?.call === call) return;
    this.flush();
    this.#held = { call, timer: setTimeout(() => this.flush(), WAIT_FOR_REQUEST).unref() };
  }

  /** The call gets no line of its own. */
  #take(toolCallId: string | undefined): Call {
    const call = this.#calls.get(toolCallId ?? "") ?? { words: "" };
    if (toolCallId) this.#calls.set(toolCallId, call);
    call.shown = true;
    this.flush();
    return call;
  }

  #show(call: Call): void {
    if (this.#held && this.#held.call !== call) this.flush();
    clearTimeout(this.#held?.timer);
    this.#held = undefined;
    if (call.shown) return;
    call.shown = true;
    this.#latest = call;
    this.#options.tell(this.#headline(call.words));
  }

  #tellOfProgress(call: Call, title: string): void {
    this.#show(call);
    this.#latest = call;
    this.#options.tell(this.#headline(title));
  }

  #tellOfFailure(call: Call, update: ToolUpdate): void {
    const isAbove = call.shown && this.#isLast(call);
    call.shown = true;
    this.flush();
    const { code, lines } = resultOf(update);
    const what = isAbove ? "" : `: ${this.#headline(call.words || update.title)}`;
    this.#options.tell(`failed${code === undefined ? "" : ` with exit code ${code}`}${what}`, "red");
    for (const line of lines) this.#options.tell(`  ${activityLine(line, HEADLINE)}`);
  }
}

import { isRecord } from "../../../adapters/wire/message.ts";
import { textOf } from "../../../machines/domain/content.ts";
import type { Event, ToolUpdate } from "../../../machines/domain/events.ts";
import { replyJoiner } from "../../api/reply.ts";
import { activityLine, harmless, revealed } from "../../text/safe.ts";
import type { Colour, Screen, Speaker } from "./screen.ts";

const PALETTE: readonly Colour[] = ["cyan", "magenta", "blue", "green"];
const HEADLINE = 160;

interface Root {
  readonly depth: number;
  /** Its reply is the command's result, and belongs on stdout. */
  readonly streamReply: boolean;
}

interface JobSpeakers {
  readonly message: Speaker;
  readonly thought: Speaker;
  readonly status: Speaker;
  readonly join: { readonly message: ReturnType<typeof replyJoiner>; readonly thought: ReturnType<typeof replyJoiner> };
  readonly shownTools: Map<string, string>;
}

/** Shows a tree's events as they come. `│` marks an agent's own words, and `·` what agentctl says about it. */
export class Progress {
  readonly #screen: Screen;
  readonly #root: Root | undefined;
  readonly #speakers = new Map<string, JobSpeakers>();
  readonly #colours = new Map<string, Colour>();
  readonly #joinReply = replyJoiner();
  #replyIsOpen = false;

  /** Without a `root`, this is a transcript. */
  constructor(screen: Screen, root?: Root) {
    this.#screen = screen;
    this.#root = root;
  }

  show(event: Event): void {
    const speakers = this.#speakersOf(event);
    const tell = (text: string, colour: Colour = "dim"): void =>
      this.#screen.tell({ ...speakers.status, colour }, text);
    const isRoot = event.depth === this.#root?.depth;
    switch (event.type) {
      case "message":
      case "thought": {
        if (
          event.type === "message" &&
          isRoot &&
          this.#root.streamReply &&
          !(process.stdout.isTTY && this.#screen.isTerminal)
        ) {
          return this.#reply(this.#joinReply({ ...event, messageId: event.job + event.messageId }));
        }
        return this.#screen.say(speakers[event.type], speakers.join[event.type](event));
      }
      case "job_started": {
        const prompt = textOf(event.prompt);
        if (!this.#root) return tell(`${event.job}: ${prompt}`);
        if (event.origin === "report")
          return event.results?.length === 0
            ? prompt !== ""
              ? tell("goes on by itself")
              : undefined
            : tell("is handed the results that it had not collected");
        return tell(isRoot ? `started ${event.job}` : `started: ${activityLine(prompt, HEADLINE)}`);
      }
      case "tool":
        if (isNews(event, speakers.shownTools)) tell(activityLine(event.title || event.kind, HEADLINE));
        return event.status === "failed"
          ? tell(`failed${exitCodeIn(event)}: ${activityLine(event.title || event.kind, HEADLINE)}`, "red")
          : undefined;
      case "plan": {
        const step = event.entries.find(({ status }) => status !== "completed");
        return step && tell(`plan: ${activityLine(step.content, HEADLINE)}`);
      }
      case "approval_requested": {
        const { answer, id, summary } = event.approval;
        return answer === null && !this.#root ? tell(`${id} asks: ${revealed(summary)}`, "yellow") : undefined;
      }
      case "approval_resolved": {
        const { answer, answeredBy, summary } = event.approval;
        if (answer === "allow" && answeredBy?.startsWith("mode ")) return undefined;
        const what = activityLine(revealed(summary).replace(/^\[.*?\] /, ""), HEADLINE);
        if (answer === "withdrawn") return tell(`no longer asks: ${what}`);
        return answer === "allow"
          ? tell(`allowed (${answeredBy}): ${what}`, "green")
          : tell(`denied (${answeredBy}): ${what}`, "yellow");
      }
      case "notice":
        return tell(event.text, "yellow");
      case "job_ended":
        this.#speakers.delete(event.job);
        // The command itself ends with the root's outcome.
        if (isRoot && this.#root.streamReply) return this.#screen.flush();
        return event.error ? tell(`${event.status}: ${event.error.message}`, "red") : tell(event.status);
      default:
        return undefined;
    }
  }

  end(): void {
    this.#screen.flush();
    if (this.#replyIsOpen) process.stdout.write("\n");
  }

  #reply(text: string): void {
    const safe = harmless(text);
    if (safe === "") return;
    process.stdout.write(safe);
    this.#replyIsOpen = !safe.endsWith("\n");
  }

  #speakersOf({ job, conversation, depth }: Event): JobSpeakers {
    let speakers = this.#speakers.get(job);
    if (!speakers) {
      const gutterColour = this.#colours.get(conversation) ?? PALETTE[this.#colours.size % PALETTE.length]!;
      const name = "  ".repeat(depth - (this.#root?.depth ?? 1)) + conversation;
      const message = { gutter: `${name} │ `, gutterColour };
      const join = { message: replyJoiner(), thought: replyJoiner() };
      speakers = {
        message,
        thought: { ...message, colour: "dim" },
        status: { gutter: `${name} · `, gutterColour },
        join,
        shownTools: new Map(),
      };
      this.#colours.set(conversation, gutterColour);
      this.#speakers.set(job, speakers);
    }
    return speakers;
  }
}

function exitCodeIn({ rawOutput }: ToolUpdate): string {
  return isRecord(rawOutput) && typeof rawOutput.exitCode === "number" ? ` with exit code ${rawOutput.exitCode}` : "";
}

/** A call is shown as it begins, and when its title changes. One whose input is still an empty object has only a placeholder for a title. */
function isNews({ toolCallId, title, status, rawInput }: ToolUpdate, shown: Map<string, string>): boolean {
  const stale =
    shown.get(toolCallId) === title || (shown.has(toolCallId) && (status === "completed" || status === "failed"));
  if (stale || (status === "pending" && JSON.stringify(rawInput) === "{}")) return false;
  shown.set(toolCallId, title);
  return true;
}

import { fstatSync } from "node:fs";
import { textOf } from "../../../machines/domain/content.ts";
import type { Event } from "../../../machines/domain/events.ts";
import { gistOf } from "../../../machines/domain/question.ts";
import { replyJoiner } from "../../api/reply.ts";
import { answerInWords } from "../../text/question-details.ts";
import { activityLine, harmless, revealed } from "../../text/safe.ts";
import type { Colour } from "./colour.ts";
import type { Screen, Speaker } from "./screen.ts";
import { ToolLines } from "./tool-lines.ts";

const PALETTE: readonly Colour[] = ["cyan", "magenta", "blue", "green"];
const HEADLINE = 160;

interface Root {
  readonly depth: number;
  /** Its reply is the command's result, and belongs on stdout. */
  readonly streamReply: boolean;
  /** Its requests and questions are put to a person on this screen. */
  readonly asksHere: boolean;
}

interface JobSpeakers {
  readonly message: Speaker;
  readonly thought: Speaker;
  readonly status: Speaker;
  readonly join: { readonly message: ReturnType<typeof replyJoiner>; readonly thought: ReturnType<typeof replyJoiner> };
  readonly tools: ToolLines;
}

/** Shows a tree's events as they come. `│` marks an agent's own words, and `·` what agentctl says about it. */
export class Progress {
  readonly #screen: Screen;
  readonly #root: Root | undefined;
  readonly #speakers = new Map<string, JobSpeakers>();
  readonly #colours = new Map<string, Colour>();
  readonly #joinReply = replyJoiner();
  #replyIsOpen = false;
  #replyLineEnded = false;
  /** Whose status line is the last on the screen. */
  #latest: Speaker | undefined;

  /** Without a `root`, this is a transcript. */
  constructor(screen: Screen, root?: Root) {
    this.#screen = screen;
    this.#root = root;
  }

  show(event: Event): void {
    const speakers = this.#speakersOf(event);
    const tell = (text: string, colour?: Colour): void => this.#tell(speakers.status, text, colour);
    if (event.type === "usage") return;
    if (event.type === "question_asked") speakers.tools.dropHeld();
    const isAboutCall = event.type === "tool" || "approval" in event;
    for (const { tools } of this.#speakers.values()) if (tools !== speakers.tools || !isAboutCall) tools.flush();
    const isRoot = event.depth === this.#root?.depth;
    switch (event.type) {
      case "message":
      case "thought": {
        this.#latest = undefined;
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
        speakers.tools.cwd = event.cwd;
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
        return speakers.tools.tool(event);
      case "plan": {
        const step = event.entries.find(({ status }) => status !== "completed");
        return step && tell(`plan: ${activityLine(step.content, HEADLINE)}`);
      }
      case "approval_requested": {
        const { answer, id, summary } = event.approval;
        speakers.tools.requested(event.approval);
        return answer === null && !this.#root ? tell(`${id} asks: ${revealed(summary)}`, "yellow") : undefined;
      }
      case "approval_resolved":
        return speakers.tools.resolved(event.approval);
      case "question_asked": {
        const { id, state } = event.question;
        return this.#root?.asksHere && state === "pending"
          ? undefined
          : tell(`${this.#root ? "" : `${id} `}asks: ${revealed(gistOf(event.question))}`, "yellow");
      }
      case "question_resolved": {
        const { state, answer, answeredBy } = event.question;
        return answer
          ? tell(`answered (${answeredBy}): ${answerInWords(event.question)}`, "green")
          : tell(`question ${state} (${answeredBy})`, "yellow");
      }
      case "notice":
        return tell(event.text, "yellow");
      case "job_ended":
        this.#speakers.delete(event.job);
        // The command itself ends with the root's outcome.
        if (isRoot && this.#root.streamReply) return this.#screen.flush();
        return event.error ? tell(`${event.status}: ${event.error.message}`, "red") : tell(event.status);
    }
  }

  end(): void {
    this.flush();
    this.#screen.flush();
    if (this.#replyIsOpen) process.stdout.write("\n");
  }

  /** Shows each call that still waits for its line. */
  flush(): void {
    for (const { tools } of this.#speakers.values()) tools.flush();
  }

  #tell(speaker: Speaker, text: string, colour: Colour = "dim"): void {
    if (this.#replyIsOpen && mayShareLines()) this.#endReplyLine();
    this.#latest = speaker;
    this.#screen.tell({ ...speaker, colour }, text);
  }

  /** On stderr, so that the reply itself stays as it was. */
  #endReplyLine(): void {
    if (this.#replyLineEnded) return;
    this.#replyLineEnded = true;
    process.stderr.write("\n");
  }

  #reply(text: string): void {
    const safe = harmless(text);
    if (safe === "") return;
    process.stdout.write(safe);
    [this.#replyIsOpen, this.#replyLineEnded] = [!safe.endsWith("\n"), false];
  }

  #speakersOf({ job, conversation, depth }: Event): JobSpeakers {
    let speakers = this.#speakers.get(job);
    if (!speakers) {
      const gutterColour = this.#colours.get(conversation) ?? PALETTE[this.#colours.size % PALETTE.length]!;
      const name = "  ".repeat(depth - (this.#root?.depth ?? 1)) + conversation;
      const message = { gutter: `${name} │ `, gutterColour };
      const status = { gutter: `${name} · `, gutterColour };
      const join = { message: replyJoiner(), thought: replyJoiner() };
      speakers = {
        message,
        thought: { ...message, colour: "dim" },
        status,
        join,
        tools: new ToolLines({
          tell: (text, colour) => this.#tell(status, text, colour),
          isLatest: () => this.#latest === status,
          asksHere: this.#root?.asksHere ?? false,
        }),
      };
      this.#colours.set(conversation, gutterColour);
      this.#speakers.set(job, speakers);
    }
    return speakers;
  }
}

/** Whether stdout may end up beside stderr: it is the same file, or a pipe that may lead to the terminal, as with `| tee`. */
function mayShareLines(): boolean {
  const [out, errors] = [fstatSync(1), fstatSync(2)];
  return (out.dev === errors.dev && out.ino === errors.ino) || (process.stderr.isTTY && !out.isFile());
}

import type { Approval } from "../../../machines/domain/approval.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import type { Question } from "../../../machines/domain/question.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Job } from "../../api/records.ts";
import { branches } from "../../api/tree.ts";
import { withKey } from "../terminal/keyboard.ts";
import { Transcript } from "./transcript.ts";

/** Trees that have settled stay in view, so that their end can be seen and read. */
const SETTLED_TREES = 5;

export type Mode =
  | { readonly name: "tree" }
  | { readonly name: "transcript"; transcript: Transcript }
  /** What is answered is what was shown, whatever has come or gone since. */
  | { readonly name: "approval"; readonly approval: Approval; scrolled: number; typed?: string }
  /** `given` has the answers to the fields before the one that is being typed. */
  | {
      readonly name: "question";
      readonly question: Question;
      readonly given: string[];
      scrolled: number;
      typed: string;
    }
  | { readonly name: "cancel"; readonly job: Job };

const TREE: Mode = { name: "tree" };

/** The oldest first. An agent inside a tree has no status. */
async function recentlySettled(agents: Orchestrator): Promise<Job[]> {
  const { failed, done } = await agents.status().catch(() => ({ failed: [], done: [] }));
  return [...failed, ...done].sort((a, b) => a.endedAt!.localeCompare(b.endedAt!)).slice(-SETTLED_TREES);
}

export class Top {
  #settled: Job[][] = [];
  #live: readonly Job[] | undefined;
  agents: Orchestrator | undefined;
  jobs: readonly Job[] = [];
  approvals: readonly Approval[] = [];
  questions: readonly Question[] = [];
  selected: Job | undefined;
  mode = TREE;
  remark = "";

  async refresh(width: number): Promise<void> {
    const agents = this.agents!;
    const [{ jobs }, approvals, questions] = await Promise.all([agents.list(), agents.approvals(), agents.questions()]);
    for (const { id, parent, origin, conversation } of this.#live ?? (await recentlySettled(agents))) {
      if (parent !== null || origin === "report" || jobs.some((job) => job.id === id)) continue;
      const all = branches((await agents.list({ under: conversation }).catch(() => ({ jobs: [] }))).jobs).map(
        ({ job }) => job,
      );
      const tree = all.slice(all.findIndex((job) => job.id === id));
      const end = tree.findIndex((job, index) => index > 0 && job.origin === "user");
      this.#settled = [tree.slice(0, end === -1 ? undefined : end), ...this.#settled].slice(0, SETTLED_TREES);
    }
    [this.#live, this.approvals, this.questions] = [jobs, approvals, questions];
    this.jobs = branches([...jobs, ...this.#settled.flat()]).map(({ job }) => job);
    this.selected = this.jobs.find(({ id }) => id === this.selected?.id) ?? this.jobs[0];

    const { mode } = this;
    const shown = mode.name === "approval" ? mode.approval : mode.name === "question" ? mode.question : undefined;
    if (shown && ![...approvals, ...questions].some(({ id }) => id === shown.id))
      [this.mode, this.remark] = [TREE, "That request is no longer pending."];
    if (mode.name !== "transcript") return;
    if (mode.transcript.width !== width) mode.transcript = new Transcript(mode.transcript.job, width);
    const { transcript } = mode;
    for await (const event of agents.events(transcript.job, { after: transcript.seq, follow: false }))
      transcript.add(event);
    transcript.flush();
  }

  /** Returns false for a key that quits. */
  press(key: string, { width, page }: { readonly width: number; readonly page: number }, text?: string): boolean {
    const { mode, selected, jobs } = this;
    if ("typed" in mode && key === "return") return this.#submit(mode);
    if ("typed" in mode && text !== undefined) {
      mode.typed = withKey(mode.typed!, text);
      return true;
    }
    const steps = { up: -1, k: -1, down: 1, j: 1, pageup: -page, pagedown: page, home: -Infinity, end: Infinity }[key];
    this.remark = "";
    if (steps !== undefined) {
      if (mode.name === "transcript")
        mode.transcript.scrolled = Math.max(
          0,
          Math.min(mode.transcript.lines.length, mode.transcript.scrolled - steps),
        );
      else if ("scrolled" in mode) mode.scrolled = Math.max(0, mode.scrolled + steps);
      else if (mode.name === "tree")
        this.selected = jobs[Math.max(0, Math.min(jobs.length - 1, jobs.indexOf(selected!) + steps))];
    } else if (mode.name === "approval" && (key === "y" || key === "n")) {
      this.#act((agents) => agents.answer(mode.approval.id, key === "y" ? "allow" : "deny", "top"));
    } else if (mode.name === "approval" && key === "A" && mode.approval.always) {
      this.#act((agents) => agents.answer(mode.approval.id, { answer: "allow", always: true }, "top"));
    } else if (mode.name === "approval" && key === "r") {
      mode.typed = "";
    } else if (mode.name === "cancel" && key === "y") {
      this.#act((agents) => agents.cancel(mode.job.id));
    } else if (mode.name !== "tree") {
      if (["escape", "q", "n"].includes(key)) this.mode = TREE;
    } else {
      this.#command(key, width);
      return key !== "q";
    }
    return true;
  }

  #submit(mode: Extract<Mode, { name: "approval" | "question" }>): true {
    const typed = mode.typed!;
    if (mode.name === "approval")
      this.#act((agents) => agents.answer(mode.approval.id, { answer: "deny", reason: typed }, "top"));
    else if (mode.given.push(typed) < mode.question.fields.length) mode.typed = "";
    else this.#act((agents) => agents.answerQuestion(mode.question.id, mode.given, "top"));
    return true;
  }

  #command(key: string, width: number): void {
    const { selected, approvals, questions } = this;
    const ownQuestion = questions.find(({ job }) => job === selected?.id);
    const question = ownQuestion ?? (approvals.length === 0 ? questions[0] : undefined);
    const own = approvals.find(({ job }) => job === selected?.id);
    const approval = own ?? approvals[0];
    if (key === "return" && selected)
      this.mode = { name: "transcript", transcript: new Transcript(selected.id, width) };
    else if (key === "c" && selected && !selected.settled) this.mode = { name: "cancel", job: selected };
    else if (key === "d" && own) this.#act((agents) => agents.answer(own.id, "deny", "top"));
    else if (key === "d" && ownQuestion) this.#act((agents) => agents.answerQuestion(ownQuestion.id, null, "top"));
    else if ((key === "a" || key === "d") && question && !own)
      this.mode = { name: "question", question, given: [], scrolled: 0, typed: "" };
    else if ((key === "a" || key === "d") && approval) this.mode = { name: "approval", approval, scrolled: 0 };
    else if (key === "a" || key === "d") this.remark = "Nothing waits for an answer.";
  }

  #act(deed: (agents: Orchestrator) => Promise<unknown>): void {
    this.mode = TREE;
    if (this.agents) deed(this.agents).catch((error: unknown) => (this.remark = messageOf(error)));
  }
}

import { runHelper } from "../../../adapters/process/run-helper.ts";
import { inShell } from "../../../adapters/process/shell-words.ts";
import type { Approval } from "../../../machines/domain/approval.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import type { Question } from "../../../machines/domain/question.ts";
import type { Plan } from "../../api/plan-records.ts";
import type { Job } from "../../api/records.ts";
import { expandPath } from "../../home.ts";
import type { Step } from "../runtime/step.ts";
import type { Surroundings } from "../services.ts";
import type { JobSite } from "../workspaces/job-site.ts";

const TIME_LIMIT = 10_000;
const AT_ONCE = 16;

export type News =
  | { readonly type: "approval_requested"; readonly approval: Approval }
  | { readonly type: "question_asked"; readonly question: Question }
  | { readonly type: "job_ended"; readonly job: Job }
  | { readonly type: "plan_ended"; readonly plan: Plan }
  | { readonly type: "background_ended"; readonly job: string; readonly conversation: string; readonly title: string };

/** A job, or a plan. */
type Source = Pick<JobSite, "tree" | "config"> & { readonly settings: { readonly root: string } };

/** A tree from before a restart may have no environment to run the command in, and reads a config that may since have broken. */
function commandFor(job: Source): string | readonly string[] | undefined {
  try {
    return job.tree.env && job.config.notify;
  } catch {
    return undefined;
  }
}

/** Runs the user's `notify` command. However that goes, the job is not affected. */
export class Notifier {
  readonly #hide: (text: string) => string;
  readonly #log: Surroundings["log"];
  readonly #running = new Set<Promise<void>>();

  constructor(hide: (text: string) => string, log: Surroundings["log"]) {
    this.#hide = hide;
    this.#log = log;
  }

  /** `news` is asked only if there is a command, and may have none. */
  tell(step: Step, job: Source, news: () => News | undefined): void {
    step.afterCommit(() => {
      const command = commandFor(job);
      const told = command && news();
      if (!told) return;
      if (this.#running.size >= AT_ONCE) return this.#log("Too many notify commands run, so one was skipped");
      const running: Promise<void> = this.#run(job, command, `${JSON.stringify(told)}\n`)
        .catch((error: unknown) => this.#log("The notify command failed", { cause: messageOf(error) }))
        .finally(() => this.#running.delete(running));
      this.#running.add(running);
    });
  }

  async drain(): Promise<void> {
    await Promise.all(this.#running);
  }

  async #run({ tree, settings }: Source, command: string | readonly string[], line: string): Promise<void> {
    const [program, ...args] = typeof command === "string" ? inShell(command) : command;
    const path = program!.startsWith("~") ? expandPath(program!) : program!;
    await runHelper(
      { command: path, args, cwd: settings.root, env: tree.env! },
      { input: line, timeLimit: TIME_LIMIT, hide: this.#hide },
    );
  }
}

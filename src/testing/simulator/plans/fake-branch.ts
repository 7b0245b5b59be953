import type { Publication } from "../../../../adapters/forges/publish.ts";
import type { TaskCommit } from "../../../../adapters/git/task-commits.ts";
import type { WorkspaceRow } from "../../../../adapters/journal/workspaces.ts";
import type { CheckRun } from "../../../../machines/domain/verdict.ts";
import type { Landing, LandingOrder, PlanBranch } from "../../../core/workspaces/landing/contract.ts";

/** A step of a landing that waits for the story to say how it goes. The first result is the good one. */
export interface LandingStep {
  readonly name: string;
  readonly results: readonly string[];
  end(result: string): void;
}

export interface BranchListeners {
  readonly demand: (holds: boolean, message: string) => void;
  readonly onMerging: (title: string) => void;
  readonly onLanding: (title: string) => void;
  readonly onPublishing: (isDraft: boolean) => void;
}

const ranWith = (result: string): CheckRun => ({
  succeeded: result === "passes",
  exitCode: Number(result !== "passes"),
  ending: result,
  output: "",
});

/** One branch in memory, which holds every commit to what was run for it. */
export class FakeBranch {
  readonly #listeners: BranchListeners;
  /** A commit of the user's own has no task. */
  readonly commits: (TaskCommit | undefined)[] = [];
  readonly steps = new Set<LandingStep>();

  constructor(listeners: BranchListeners) {
    this.#listeners = listeners;
  }

  has(title: string): boolean {
    return this.commits.some((commit) => commit?.title === title);
  }

  read(): PlanBranch {
    const commits = this.commits.filter((commit) => commit !== undefined);
    return { exists: true, tip: String(this.commits.length), base: "0", commits };
  }

  landing({ conversation }: WorkspaceRow, order: LandingOrder, snapshots: Map<string, string>): Landing {
    const [{ demand, onMerging, onLanding }, title] = [this.#listeners, order.message.split("\n")[0]!];
    const ask = (what: string, results: readonly string[], signal?: AbortSignal) =>
      this.#ask(`the ${what} of ${title}`, results, signal);
    let [tip, passed] = [-1, new Set<string>()];
    async function run(what: string, signal: AbortSignal): Promise<CheckRun> {
      const result = await ask(what, ["passes", "fails"], signal);
      if (result === "passes") passed.add(what);
      return ranWith(result);
    }
    return {
      merge: async (signal) => {
        onMerging(title);
        const result = await ask(
          "merge",
          ["succeeds", "conflicts", "finds markers", "finds other files", "finds nothing"],
          signal,
        );
        [tip, passed] = [this.commits.length, new Set()];
        if (result === "finds other files") snapshots.set(conversation!, crypto.randomUUID());
        if (result === "finds markers") return { kind: "markers left", paths: ["a"] };
        if (!order.isJudged(snapshots.get(conversation!)!)) return { kind: "verdict outdated" };
        return {
          kind: result === "conflicts" ? "conflict" : result === "finds nothing" ? "nothing to land" : "merged",
        };
      },
      runHooks: (signal) => run("hook", signal),
      check: (signal) => run("landing check", signal),
      moveBranch: async () => {
        await ask("commit", ["is made"]);
        if (tip !== this.commits.length) return undefined;
        demand(passed.size === 2, `${title} has landed without passing its hooks and its check on that tip`);
        onLanding(title);
        const commit = String(this.commits.length + 1);
        this.commits.push({ commit, title, id: order.task, ticks: false, isMerged: false });
        // A crash can come between the commit and its record.
        await ask("record", ["is made"]).catch(() => {});
        return commit;
      },
      async update(signal) {
        const result = await ask("update", ["succeeds", "conflicts"], signal);
        const conflicts = result === "conflicts" ? [{ path: "a", why: "", marked: true }] : [];
        return { conversation: conversation!, branch: order.branch, commit: "", files: [], notes: [], conflicts };
      },
    };
  }

  async publish({ hasTasksLeft }: Publication, signal: AbortSignal | undefined): Promise<string> {
    this.#listeners.onPublishing(hasTasksLeft);
    await this.#ask("the pull request", ["is written"], signal);
    return "the pull request";
  }

  #ask(name: string, results: readonly string[], signal: AbortSignal | undefined): Promise<string> {
    const { promise, resolve, reject } = Promise.withResolvers<string>();
    this.#listeners.demand(this.steps.size === 0, `${name} has begun beside another step of the queue`);
    const end = (result: string): void => {
      this.steps.delete(step);
      if (result === "breaks") reject(new Error("git failed"));
      else resolve(result);
    };
    const step = { name, results, end };
    this.steps.add(step);
    signal?.addEventListener("abort", () => end("breaks"));
    return promise;
  }
}

import { expect } from "vitest";
import { actsIn, userActs } from "./acts.ts";
import { apply, killDuringApply, revert } from "./applies.ts";
import { diff, discard, gc, remove, undo, update } from "./commands.ts";
import { checkBranches, checkStatus, repositoryState } from "./rules.ts";
import { runAndUndo, runInWorktree, send } from "./turns.ts";

const STEPS = 14;
const REFUSALS = /^(changes\.|usage\.|request\.|conversation\.)/;

function kill({ story, supervisor }) {
  story.push("SIGKILL");
  return supervisor.kill();
}

const OURS = { runInWorktree, send, diff, apply, revert, undo, update, discard, remove, gc, runAndUndo };
const KILLS = { kill, killDuringApply };
const WEIGHTS = { runInWorktree: 1, send: 10, diff: 2, apply: 12, revert: 2, undo: 1, discard: 1, runAndUndo: 1 };

/** One story: a project, a supervisor, and what the model knows of them. */
export class Run {
  works = [];
  /** The tokens that the user has ever had on a branch. */
  committed = new Set();
  /** For a token, those in whose place it was written. */
  replaced = new Map();
  /** The error of the last request that was refused. */
  refusal;
  #serial = 0;

  constructor({ project, variant, supervisor, random, story }) {
    Object.assign(this, { project, variant, supervisor, random, story });
  }

  next = () => ++this.#serial;
  living = () => this.works.filter(({ isRemoved }) => !isRemoved);

  /** Resolves with undefined if the request is refused, which must leave the user's files alone. */
  async request(title, call) {
    const before = this.project.files();
    this.story.push(title);
    try {
      const result = await call(this.supervisor.agents);
      const files = result.files?.map(({ path }) => path) ?? result.kept;
      this.story.push(`  => [${files.join()}] ${result.notes?.join(" ") ?? ""}`);
      return result;
    } catch (error) {
      this.story.push(`  => ${error.code}: ${error.message}`);
      this.refusal = error;
      if (!REFUSALS.test(error.code)) throw error;
      expect(this.project.files(), "the checkout after a refusal").toEqual(before);
      return undefined;
    }
  }

  #usersStep() {
    for (let count = 1 + this.random.below(3); count > 0; count--) userActs(this);
    this.committed = this.committed.union(this.project.tokensInHistory("HEAD", "main", "side"));
    this.repository = repositoryState(this.project);
  }

  async #ourStep(name) {
    const [before, work] = [this.repository, this.random.pick(this.living())];
    await { ...OURS, ...KILLS }[work ? name : "runInWorktree"](this, work);
    this.repository = repositoryState(this.project);
    expect(this.repository.users, "the user's repository").toEqual(before.users);
    checkBranches(
      this,
      this.repository.ourCommits.filter((commit) => !before.ourCommits.includes(commit)),
    );
  }

  async #checkStatus() {
    const { conversations } = await this.supervisor.agents.status();
    const present = this.project.tokens();
    for (const work of this.living()) {
      const conversation = conversations.find(({ id }) => id === work.id);
      if (conversation) checkStatus(work, conversation, present);
    }
  }

  /** Most faults need a commit to go back from, and uncommitted work. */
  #prepare() {
    const acts = actsIn(this.project, this, "user");
    for (const name of ["insert", "commit", "insert", "replace", "create"]) if (!this.random.oneIn(4)) acts[name]();
  }

  async play() {
    this.#prepare();
    const rest = this.supervisor.kill ? { kill: 3, killDuringApply: 6 } : { update: 3 };
    for (let step = 0; step < STEPS; step++) {
      if (step === 0 || this.random.oneIn(3)) this.#usersStep();
      else await this.#ourStep(this.random.weighted({ ...WEIGHTS, ...rest, remove: 1, gc: 1 }));
      await this.#checkStatus();
    }
    if (this.living().length > 0) await this.#ourStep("apply");
    if (this.living().length > 0) await this.#ourStep("remove");
    this.project.git("fsck", "--connectivity-only");
  }
}

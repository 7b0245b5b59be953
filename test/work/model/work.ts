import { tokenList, tokensIn } from "./checkout.ts";

/** What the model knows of one conversation. All of its sets hold tokens. */
export class Work {
  /** Written by its agent. */
  written = new Set();
  /** Removed on purpose, by its agent or by an undo. */
  removed = new Set();
  /** Written by others, and put in by its agent on purpose. */
  adopted = new Set();
  /** Brought to the user's checkout by an apply. */
  arrived = new Set();
  /** Taken from the user's checkout by an apply or an undo. */
  displaced = new Set();
  /** Taken from it by `--revert`, or adopted after they arrived. The contract leaves open whether a plain apply brings these again. */
  mayReturn = new Set();
  /** The user had committed them when the worktree took in commits, so they may be there as the user's. */
  shared = new Set();
  /** For each of the user's files, what it has `gained` and `lost` by all applies together. */
  changed = new Map();
  /** The files in whose conflicts the user has kept their own side. */
  declined = new Set();
  /** What each apply has brought that has not been reverted. */
  applies = [];
  /** Its agent has dropped a commit and kept the files. */
  hasResetSoftly = false;
  /** What the worktree had when it was discarded. */
  discarded;

  constructor(author, beganOn) {
    Object.assign(this, { author, beganOn });
  }

  write = (token) => void this.written.add(token);
  remove = (tokens) => void (this.removed = this.removed.union(new Set(tokens)));

  adopt(tokens) {
    this.adopted = this.adopted.union(new Set(tokens));
    this.mayReturn = this.mayReturn.union(this.arrived.intersection(new Set(tokens)));
  }

  share = (committed) => void (this.shared = this.written.intersection(committed));

  noteApply(before, after) {
    const names = Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
    if (names.length > 0) this.applies.push(tokensIn(after).difference(tokensIn(before)));
    for (const name of names) {
      const [had, has] = [tokensIn([before[name]]), tokensIn([after[name]])];
      const [come, gone] = [has.difference(had), had.difference(has)];
      const { gained = come, lost = gone } = this.changed.get(name) ?? {};
      this.changed.set(name, { gained: gained.difference(gone).union(come), lost: lost.difference(come).union(gone) });
    }
  }

  /** The agent makes the changes of this patch its own. */
  copy(patch, largeFiles) {
    const ofSide = (sign) => {
      const lines = patch.split("\n").filter((line) => line.startsWith(sign));
      return tokenList(largeFiles(lines.join("\n")));
    };
    this.adopt(ofSide("+"));
    this.remove(ofSide("-"));
  }

  /** Its agent's lines that the worktree has now. */
  standing = () => this.discarded ?? this.checkout.tokens().intersection(this.written).difference(this.shared);
}

import { readdirSync } from "node:fs";
import { expect } from "vitest";
import { tokenList, tokensIn } from "./checkout.ts";

export const none = (tokens, what) => expect([...tokens], what).toEqual([]);
export const without = (tokens, ...others) => others.reduce((rest, other) => rest.difference(other), tokens);

/** What only the user may change in their repository, and apart from that our branches. */
export function repositoryState(project) {
  const refs = project.lines("for-each-ref", "--format=%(refname)%(HEAD) %(objectname)");
  const isOurs = (line) => line.includes("refs/heads/agentctl/");
  const users = {
    refs: refs.filter((line) => !isOurs(line)),
    stashes: refs.some((line) => line.includes("refs/stash")) ? project.stashes() : [],
    index: project.git("ls-files", "--stage"),
    config: project.read(".git/config"),
    hooks: readdirSync(project.path(".git/hooks")).map((name) => name + project.read(`.git/hooks/${name}`)),
  };
  return { users, ourCommits: refs.filter(isOurs).map((line) => line.split(" ").at(-1)) };
}

export function checkBranches({ project, committed, works }, commits) {
  if (commits.length === 0) return;
  const held = project.tokensInHistory(...commits);
  for (const commit of held.isSubsetOf(committed) ? [] : commits) {
    const others = without(project.tokensInHistory(commit), committed);
    const least = works.map(({ written }) => others.difference(written)).toSorted((a, b) => a.size - b.size)[0];
    none(least, "uncommitted work on a branch");
  }
}

/** A file of whole lines with one kind of ending, and with no trace of a filter. */
const isWellFormed = (text) => /^((<\w+>\n)*|(<\w+>\r\n)*)$/.test(text);

export const repeatedIn = (files) =>
  new Set(tokenList(Object.values(files).join()).filter((token, index, all) => all.indexOf(token) !== index));

/** What one of our commands may do to the user's files. A file with markers shows lines of both sides. */
export function checkWrite(before, after, { mayLose, mayGain, mayRepeat = new Set(), marked = [], source = {} }) {
  const unmarked = Object.fromEntries(Object.entries(after).filter(([name]) => !marked.includes(name)));
  none(without(tokensIn(before), tokensIn(after), mayLose), "lines lost from the checkout");
  none(without(tokensIn(unmarked), tokensIn(before), mayGain), "lines that nobody asked for in the checkout");
  none(
    without(repeatedIn(unmarked), repeatedIn(before), repeatedIn(source), mayRepeat),
    "lines doubled in the checkout",
  );
  const spoilt = Object.keys(unmarked).filter((name) => after[name] !== before[name] && !isWellFormed(after[name]));
  const hasMarkers = [before, source].some((files) => Object.values(files).join().includes("<<<<<<<"));
  if (!hasMarkers) none(spoilt, "files with mixed endings, markers or a filter's form");
}

export function checkDiff(work, patch) {
  const ofSide = (sign) => tokensIn(patch.split("\n").filter((line) => line.startsWith(sign)));
  const [added, removed] = [ofSide("+"), ofSide("-")];
  none(without(added, removed, work.written, work.adopted), "lines of others that the diff adds");
  const stay = work.discarded ? added : work.checkout.tokens();
  none(without(removed, added, stay, work.removed, work.written), "lines of others that the diff removes");
}

export function checkStatus(work, { applied, inCheckout }, present) {
  const missing = work.standing().difference(present);
  if (applied) none(missing, "lines missing from a checkout that is said to have all");
  if (!inCheckout) return;
  const lacking = inCheckout.takenOut + inCheckout.pending;
  if (applied) expect(lacking, "files lacking from applied work").toBe(0);
  if (lacking === 0) none(missing, "lines missing though no file is taken out or pending");
}

const withSubmodule = (checkout) => [checkout, checkout.submodule() ?? []].flat();

/** The tokens in a checkout's files, commits and stashes. */
export const everythingIn = (checkout) =>
  withSubmodule(checkout).reduce(
    (all, each) => all.union(each.tokensInHistory("--all", ...each.stashes())),
    checkout.tokens(),
  );

import { basename } from "node:path";
import { tokenList } from "./checkout.ts";
import { repeatedIn } from "./rules.ts";

const NOTHING = { write() {}, remove() {}, adopt() {} };

export const textFiles = (checkout) => Object.keys(checkout.files()).filter((name) => name.endsWith(".txt"));

/** Resolves a conflict by keeping the lines of both sides, once each. Returns their tokens. */
export function keepBothSides(checkout, names) {
  return names
    .filter((name) => name.endsWith(".txt") && checkout.has(name))
    .flatMap((name) => {
      const text = checkout.withLargeFiles(checkout.read(name));
      const tokens = [...new Set(tokenList(text))];
      checkout.write(name, tokens.map((token) => token + (text.includes("\r") ? "\r\n" : "\n")).join(""));
      return tokens;
    });
}

/** What a person or an agent does in a checkout. `intent` hears which lines they write, remove or adopt on purpose. */
export function actsIn(checkout, { random, story, variant, next, replaced }, author, intent = NOTHING) {
  const tell = (text) => story.push(`  ${author}: ${text}`);
  function git(...args) {
    const worked = checkout.tries(...args);
    tell(`git ${args.join(" ")}${worked ? "" : " (fails)"}`);
    return worked;
  }
  function newLine(ending) {
    const token = `<${author}${next()}>`;
    intent.write(token);
    return token + ending;
  }
  const withFile = (act) => () => {
    const name = random.pick(textFiles(checkout));
    if (name) act(name);
  };
  const edit = (removes, adds) =>
    withFile((name) => {
      const text = checkout.read(name);
      const lines = text.match(/.*\r?\n/g) ?? [];
      const at = random.below(lines.length + 1 - removes);
      const added = adds ? [newLine(text.includes("\r") ? "\r\n" : "\n")] : [];
      const removed = tokenList(lines.splice(at, removes, ...added).join());
      const earlier = removed.flatMap((token) => replaced.get(token) ?? []);
      for (const token of tokenList(added.join())) replaced.set(token, [...removed, ...earlier]);
      // The files cannot tell this from a hard reset and an edit of the line that was there before.
      intent.remove(intent.hasResetSoftly ? [...removed, ...earlier] : removed);
      checkout.write(name, lines.join(""));
      tell(`${name}:${at + 1} -[${removed.join()}] +[${added.join().trim()}]`);
    });
  const unmerged = () => checkout.lines("diff", "--name-only", "--diff-filter=U");
  function resolve() {
    const names = unmerged();
    if (names.length === 0) return false;
    intent.adopt(keepBothSides(checkout, names));
    tell(`keeps both sides of ${names.join()}`);
    return git("add", "--", ...names);
  }
  function finish(command) {
    while (resolve()) if (git(command, "--continue")) return;
    checkout.tries(command, "--abort");
  }
  function followSubmodule() {
    if (variant.submodule) git("submodule", "update");
  }
  const commitAll = (...flags) => git("add", "-A") && git("commit", ...flags, "-m", `${author}${next()}`);

  return {
    git,
    finish,
    resolve,
    followSubmodule,
    insert: edit(0, true),
    replace: edit(1, true),
    deleteLine: edit(1, false),
    create() {
      const name = `${random.pick(["", "dir/", "b"])}new${next()}.txt`;
      const line = newLine(variant.endings === "lf" ? "\n" : "\r\n");
      checkout.write(name, line);
      tell(`creates ${name} with ${line.trim()}`);
    },
    removeFile: withFile((name) => {
      // After a reset, the diff may show the file as it was committed.
      const versions = checkout.read(name) + checkout.git("log", "-p", "--format=", "--", name);
      const tokens = tokenList(checkout.withLargeFiles(versions));
      if (git("rm", "-f", name)) intent.remove(tokens);
    }),
    rename: withFile((name) => git("mv", name, name.replace(basename(name), `${basename(name)[0]}moved${next()}.txt`))),
    stage: withFile((name) => git("add", name)),
    restore: withFile((name) => git("checkout", "--", name)),
    commit: () => commitAll(),
    commitStaged: () => git("commit", "-m", `${author}${next()}`),
    commitInSubmodule() {
      if (checkout.submodule()) git("-C", "sub", "commit", "-am", `${author}${next()}`);
    },
    amend: () => commitAll("--amend"),
    stash: () => git("stash", ...random.pick([[], ["-u"]])),
    pop: () => git("stash", "pop") || resolve(),
    reset() {
      const [mode, to] = [random.pick(["--hard", "--hard", "--mixed", "--soft"]), random.pick(["HEAD", "HEAD~"])];
      if (git("reset", mode, to) && mode !== "--hard" && to !== "HEAD") intent.hasResetSoftly = true;
    },
    clean: () => git("clean", "-fd"),
    configure: () => git("config", "model.author", author),
    prune: () => git("reflog", "expire", "--expire-unreachable=now", "--all") && git("gc", "--prune=now"),
  };
}

export const EDITS = { insert: 10, replace: 3, deleteLine: 2, create: 3 };
const SHARED = { ...EDITS, removeFile: 1, rename: 1, stage: 1, restore: 1, commitStaged: 1, stash: 2, pop: 2 };

export function userActs(run) {
  const { project, random, variant } = run;
  const acts = actsIn(project, run, "user");
  const otherBranch = () => (project.git("branch", "--show-current") === "main" ? "side" : "main");
  const own = {
    switch: () => acts.git("switch", otherBranch()) && acts.followSubmodule(),
    rebase: () => acts.git("rebase", otherBranch()) && acts.followSubmodule(),
    restoreAll: () => acts.git("checkout", "."),
  };
  const weights = { commit: 7, switch: 3, rebase: 2, prune: 2, restoreAll: 2, amend: 1 };
  if (project.isRebasing()) acts.finish("rebase");
  else
    ({ ...acts, ...own })[random.weighted({ ...SHARED, ...weights, commitInSubmodule: variant.submodule ? 4 : 0 })]();
}

export function agentActs(run, work) {
  const { random, variant } = run;
  const { checkout } = work;
  const acts = actsIn(checkout, run, work.author, work);
  const isUsers = (branch) => branch === work.beganOn;
  const takeIn = (command) => () => {
    const branch = random.pick([work.beganOn ?? "main", work.beganOn ?? "main", "main", "side"]);
    if (!random.oneIn(4)) acts.commit();
    // The commits of another branch, or copies of any, are work that the agent has chosen to bring.
    if (command === "cherry-pick") work.copy(checkout.git("show", "--format=", branch), run.project.withLargeFiles);
    else if (!isUsers(branch))
      work.copy(checkout.git("log", "-p", "--format=", `HEAD..${branch}`), run.project.withLargeFiles);
    work.share(run.committed);
    if (!acts.git(command, branch)) acts.finish(command);
    acts.followSubmodule();
  };
  const own = { merge: takeIn("merge"), rebase: takeIn("rebase"), cherryPick: takeIn("cherry-pick") };
  const weights = {
    commit: 6,
    amend: 1,
    reset: 2,
    clean: 1,
    merge: 2,
    rebase: 2,
    cherryPick: 1,
    configure: 1,
    prune: 1,
  };
  const repeated = repeatedIn(checkout.files());
  ({ ...acts, ...own })[random.weighted({ ...SHARED, ...weights, commitInSubmodule: variant.submodule ? 4 : 0 })]();
  // A stash can bring a renamed file back beside its other name. That copy is the agent's doing.
  const copied = repeatedIn(checkout.files()).difference(repeated);
  if (copied.size > 0) work.adopt([...copied]);
}

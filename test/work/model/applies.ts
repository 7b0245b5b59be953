import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { actsIn, keepBothSides, textFiles } from "./acts.ts";
import { tokensIn } from "./checkout.ts";
import { checkWrite, none, without } from "./rules.ts";
import { branchOf } from "./turns.ts";

/** New work stays out with a file from which the user has taken an apply's change, if the apply says so. */
function declinedLines(work, before, source, notes) {
  const named =
    notes
      .find((note) => note.startsWith("Left out"))
      ?.split(": ")[1]
      .split(", ") ?? [];
  const isTakenOut = (name) => {
    const [had, { gained, lost } = {}] = [tokensIn([before[name]]), work.changed.get(name)];
    if (work.declined.has(name)) return true;
    if (!gained) return !tokensIn([source[name]]).isDisjointFrom(work.arrived.difference(tokensIn(before)));
    return !gained.isSubsetOf(had) || !lost.isDisjointFrom(had);
  };
  return tokensIn(named.filter(isTakenOut).map((name) => source[name]));
}

function judgeApply({ project }, work, before, { paths, conflicts, contested = [], marked = [], notes = [] }) {
  const [after, source, standing] = [project.files(), work.checkout.files(), work.standing()];
  const [had, has] = [tokensIn(before), tokensIn(after)];
  const takenOut = work.arrived.difference(had);
  const named = tokensIn((paths ?? []).map((name) => source[name]));
  // A named file that the checkout lacks comes whole, with any line of the user's that it has.
  const whole = tokensIn((paths ?? []).map((name) => (name in before ? "" : source[name])));
  const withdrawn = work.written.union(work.arrived).difference(work.discarded ?? tokensIn(source));
  const offered = work.written.union(work.adopted).union(work.displaced);
  // A conflict goes by one name of a renamed file, and only one side has the other.
  const inConflict = (files, others) =>
    Object.keys(files).filter((name) => contested.includes(name) || !(name in others));
  const linesOf = (side, files, others) =>
    tokensIn(conflicts === side ? inConflict(files, others).map((name) => files[name]) : []);
  const [overruled, imposed, passedOver] = [
    linesOf("theirs", before, after),
    linesOf("theirs", source, before),
    linesOf("mine", source, after),
  ];
  checkWrite(before, after, {
    mayLose: work.removed.union(withdrawn).union(overruled),
    mayGain: (paths ? offered.union(whole) : offered.difference(takenOut.difference(work.mayReturn))).union(imposed),
    // Both sides may have kept a line in resolving one conflict, each in another place.
    mayRepeat: work.adopted.intersection(had).union(imposed),
    marked,
    source,
  });
  const declined = declinedLines(work, before, source, notes);
  const due = paths ? standing.intersection(named) : without(standing, takenOut, declined);
  none(without(due, has, passedOver), "lines of the agent's that an apply did not bring");
  work.arrived = without(work.arrived, had.difference(has)).union(has.difference(had));
  work.noteApply(before, after);
  // What the user has passed over counts as taken out.
  const left = without(standing.intersection(passedOver), has);
  work.arrived = work.arrived.union(left);
  if (conflicts === "mine") work.declined = work.declined.union(new Set(inConflict(source, after)));
  work.mayReturn = work.mayReturn.union(left).difference(has);
  work.displaced = work.displaced.union(had.difference(has));
}

export async function apply(run, work) {
  const { project, random, story } = run;
  const path = random.oneIn(4) && random.pick(textFiles(work.checkout));
  const options = { ...(path && { paths: [path] }), markers: random.oneIn(3), force: random.oneIn(3) };
  const flags = `${options.markers ? " --markers" : ""}${options.force ? " --force" : ""}${path ? ` -- ${path}` : ""}`;
  const before = project.files();
  const attempt = (more) =>
    run.request(`apply ${work.author}${flags}${more}`, (agents) => agents.apply(work.id, options));
  let [result, contested] = [await attempt(""), []];
  if (!result && run.refusal.code === "changes.conflict" && random.oneIn(2)) {
    contested = run.refusal.message.match(/(?<=^ {2})\S+(?=: )/gm) ?? [];
    options.conflicts = random.pick(["mine", "theirs"]);
    result = await attempt(` --${options.conflicts}`);
  }
  if (!result) return;
  const hasMoved = project.isRebasing() || (work.beganOn && branchOf(project) !== work.beganOn);
  if (hasMoved && !options.force) expect(project.files(), "an apply on another branch or in a rebase").toEqual(before);
  else judgeApply(run, work, before, { ...options, contested, marked: result.marked, notes: result.notes });
  if (result.marked.length === 0) return;
  story.push(`  user: keeps both sides of ${result.marked.join()}`);
  keepBothSides(project, result.marked);
}

export async function revert(run, work) {
  const before = run.project.files();
  const options = { revert: true, force: run.random.oneIn(3) };
  const title = `apply ${work.author} --revert${options.force ? " --force" : ""}`;
  if (!(await run.request(title, (agents) => agents.apply(work.id, options)))) return;
  checkWrite(before, run.project.files(), { mayLose: work.arrived, mayGain: work.displaced, mayRepeat: work.removed });
  const has = run.project.tokens();
  // The apply is taken back as a whole, also what the user had taken out of it already.
  work.mayReturn = work.mayReturn.union(
    tokensIn(before)
      .union(work.applies.pop() ?? new Set())
      .difference(has),
  );
  work.arrived = work.arrived.union(has.difference(tokensIn(before)).intersection(work.written));
}

/** After the next start, the checkout has all of the apply or none of it. */
export async function killDuringApply(run, work) {
  const { project, random, story, supervisor } = run;
  if (work.discarded) return;
  const acts = actsIn(work.checkout, { ...run, story: [] }, work.author, work);
  await supervisor.turn(
    (prompt) => supervisor.agents.send(work.id, { prompt }),
    () => {
      for (let count = 0; count < 60; count++) acts.create();
    },
  );
  const [before, changes] = [project.files(), 1 + random.below(40)];
  story.push(`${work.author} has 60 new files; apply --force, and SIGKILL after ${changes} changes`);
  const request = () => supervisor.agents.apply(work.id, { force: true });
  await supervisor.kill({ request, folder: project.top, changes });
  if (isDeepStrictEqual(project.files(), before)) story.push("  none is applied");
  else judgeApply(run, work, before, {});
}

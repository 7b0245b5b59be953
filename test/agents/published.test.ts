import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { answersIn } from "../support/inbox.ts";
import { test } from "../support/sandbox.ts";
import { PROJECTS } from "./published.ts";
import { withRealAgents } from "./setup.ts";

/** Every file of the checkout, its dependencies too, with its size and the time of its last change. */
const listing = (w) =>
  execFileSync("find", [".", "-path", "./.git", "-prune", "-o", "!", "-type", "d", "-printf", "%p %m %s %T@ %l\n"], {
    cwd: w.cwd,
    encoding: "utf8",
    maxBuffer: Infinity,
  }).split("\n");

test.for([
  ["minimist", "has"],
  ["minimist", "lacks"],
  ["Rollup's plugins", "has"],
  ["Rollup's plugins", "lacks"],
  ["MarkupSafe", "has"],
  ["semver", "has"],
])(
  "with no config, Claude mends a bug in %s, whose checkout %s its dependencies",
  { timeout: 600_000 },
  async ([name, state], { w }) => {
    const { unpack, install, check, bug, failure, success } = PROJECTS[name];
    let ownRun;
    const model = await withRealAgents(w, {
      "agentctl check": [
        { call: "Read", input: { file_path: bug.file } },
        { call: "Edit", input: { file_path: bug.file, old_string: bug.wrong, new_string: bug.right } },
        { shell: `${check} >"$TMPDIR/log" 2>&1 && echo "The tests pass." || tail -n 30 "$TMPDIR/log"` },
        (result) => ((ownRun = result), { say: "Mended." }),
      ],
      "Mend the bug": [{ say: "I see no bug." }],
    });
    await unpack(w);
    const published = readFileSync(w.path(bug.file), "utf8");
    w.repository({ [bug.file]: published.replace(bug.right, bug.wrong) });
    if (state === "has")
      expect(await w.start([], { program: ["sh", "-c", install], input: "" }).done).toMatchObject({ code: 0 });
    const before = listing(w);

    const { error, data: job } = await w.json("run", "claude", "Mend the bug.", "--unattended", "--check", check);
    expect({ error, ...job?.check }).toMatchObject({
      error: undefined,
      passed: true,
      rounds: 2,
      output: expect.stringMatching(success),
    });
    expect(JSON.stringify(model.requests.at(-1).messages)).toMatch(failure);
    expect(ownRun).toContain("The tests pass.");
    expect((await answersIn(w, job.id)).filter((answer) => answer !== "allow (mode all)")).toEqual([]);
    expect(job.changedFiles.map(({ path }) => path)).toEqual([bug.file]);
    const [after, known] = [listing(w), new Set(before)];
    expect([after.filter((line) => !known.has(line)), after.length]).toEqual([[], before.length]);

    await w.json("apply", job.conversation);
    expect(readFileSync(w.path(bug.file), "utf8")).toBe(published);
  },
);

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { confined, test } from "../support/sandbox.ts";

test.for([["discard fake-1"], ["rm fake-1"], ["gc --older-than 0"]])(
  "`%s` runs the teardown once, in the worktree and with its port",
  async ([command], { w }) => {
    w.repository();
    const log = join(w.folder, "log");
    w.configure({ worktree: { teardown: `echo "$(cat a.txt) $PWD $AGENTCTL_PORT" >> ${log}` } });
    const { data } = await w.json("run", "fake", [{ sh: "echo $AGENTCTL_PORT" }], "--worktree", "--close");
    await w.run(...command.split(" "));
    await w.run("rm", "fake-1");
    expect([readFileSync(log, "utf8"), existsSync(data.worktree.path)]).toEqual([
      `a ${data.worktree.path} ${Number(w.outputs()[0])}\n`,
      false,
    ]);
  },
);

test("a worktree that is kept is not torn down", async ({ w }) => {
  w.repository();
  w.configure({ worktree: { teardown: "rm b" } });
  const { data } = await w.json("run", "fake", [{ sh: "echo b > b" }], "--worktree");
  await w.run("rm", "fake-1");
  expect(existsSync(join(data.worktree.path, "b"))).toBe(true);
});

test.for(["discard", "rm"])(
  "the teardown of confined work is confined, and %s tells of its failure",
  async (command, { w }) => {
    w.repository();
    w.configure({ worktree: { teardown: `cat ${w.plant("key", "planted")}` } });
    const { data } = await confined(w, ["true"], "--worktree");
    const { code, data: removed } = await w.json(command, "fake-1");
    expect([code, removed.notes, existsSync(data.worktree.path)]).toEqual([
      0,
      [expect.stringMatching(/teardown of fake-1 has failed[^]*No such file/)],
      false,
    ]);
  },
);

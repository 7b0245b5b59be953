import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, vi } from "vitest";
import { ACCESSES, covers, ruleFor } from "../../machines/domain/sandbox.ts";
import { createOrchestrator } from "../../src/index.ts";
import { test } from "../support/sandbox.ts";

const IN_PROJECT = [
  ".",
  "src",
  "src/deep",
  "secrets",
  "secrets/inner",
  ".git",
  ".git/hooks",
  ".vscode",
  "link",
  "link-to-keys",
];
const OUTSIDE = ["~", "~/extra", "~/extra/inner", "~/.ssh", "~/.ssh/inner", "~/state", "~/.claude", "/etc", "/tmp"];
const HOSTS = ["a.test", "*.b.test", "c.b.test:443", "localhost:4000"];

const paths = fc.uniqueArray(fc.constantFrom(...IN_PROJECT.slice(1), ...OUTSIDE), { maxLength: 3 });
const config = fc.record(
  { enabled: fc.boolean(), write: paths, read: paths, hide: paths, hosts: fc.subarray(HOSTS) },
  { requiredKeys: [] },
);
/** A request, and the configs as they are when it is made. */
const step = fc.record({
  request: fc.record(
    { approve: fc.constantFrom("reads", "ask", "edits", "all", "all"), sandbox: fc.boolean(), worktree: fc.boolean() },
    { requiredKeys: [] },
  ),
  folder: fc.constantFrom(".", ".", ...IN_PROJECT),
  fromOrigin: fc.boolean(),
  user: config,
  project: config,
});

const rank = (rules, path) => ACCESSES.indexOf(ruleFor(rules, path).access);

test("no chain of requests and configs gives a child what its parent lacks", { timeout: 300_000 }, async ({ w }) => {
  w.repository({ "src/deep/a": "", "secrets/inner/key": "", ".vscode/tasks.json": "", ".gitignore": ".agentctl.json" });
  for (const name of ["extra/inner", ".ssh/inner", ".claude"]) mkdirSync(join(w.folder, name), { recursive: true });
  symlinkSync("../extra", w.path("link"));
  symlinkSync("../.ssh", w.path("link-to-keys"));
  vi.stubEnv("HOME", w.folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  const seen = new Set();
  let [steps, chain] = [];

  async function next(agents, cwd) {
    const [{ request, folder, fromOrigin, user, project }] = steps.splice(0, 1);
    w.configure({ sandbox: user, checkpoints: false, limits: { maxDepth: 9 } });
    w.write(".agentctl.json", JSON.stringify({ sandbox: project }));
    const root = chain.length === 0 ? { sandbox: true, cwd } : {};
    const asked = {
      agent: "link",
      prompt: "go",
      close: true,
      cwd: join(fromOrigin ? w.cwd : cwd, folder),
      ...request,
      ...root,
    };
    const job = await agents.run(asked).catch((error) => {
      expect(error.code, error.message).toMatch(/^(access\.denied|usage\.invalid)$/);
      seen.add("refused");
    });
    if (job) chain.push(job);
    await job?.wait();
  }
  const link = ({ agents, cwd }) => (steps.length > 0 ? next(agents, cwd) : undefined);
  await using person = await createOrchestrator({
    config: join(w.home, "config.json"),
    home: w.home,
    agents: { link },
  });

  const property = fc.asyncProperty(fc.array(step, { minLength: 2, maxLength: 4 }), async (given) => {
    [steps, chain] = [[...given], []];
    await next(person, w.cwd);
    const jobs = chain.toSorted((a, b) => a.depth - b.depth);
    const policies = await Promise.all(jobs.map(({ id }) => person.sandbox(id)));
    for (const [index, { worktree }] of [...jobs.entries()].slice(1)) {
      const [parent, child] = policies.slice(index - 1);
      // A worktree is made for the child, with the mirror of the objects that it borrows.
      const isMade = (path) =>
        worktree &&
        (covers(worktree.path, path) ||
          (dirname(path) === join(w.home, "objects") && ruleFor(child.paths, path).access === "read"));
      const gained = [...parent.paths, ...child.paths]
        .map(({ path }) => path)
        .filter((path) => rank(child.paths, path) > rank(parent.paths, path));
      expect(gained.filter((path) => !isMade(path))).toEqual([]);
      expect(parent.hosts).toEqual(expect.arrayContaining(child.hosts));
      const writes = ({ paths: rules }) => rules.some(({ access }) => access === "write");
      if (given[index - 1].request.approve === "reads") expect(writes(child)).toBe(false);
      seen.add(`${worktree ? "worktree" : "shared"} ${writes(child) ? "writes" : "reads"}`);
    }
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 18), numRuns: Number(process.env.RUNS ?? 120) });
  expect(seen.size, [...seen].join()).toBe(5);
});

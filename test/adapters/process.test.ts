import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { beforeEach, describe, expect } from "vitest";
import { OutputTail } from "../../adapters/process/output-tail.ts";
import { SupervisedProcess } from "../../adapters/process/supervised.ts";
import { Secrets } from "../../src/core/secrets/secrets.ts";
import { needsLinux } from "../support/needs.js";
import { test } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";

describe("the end of stderr", () => {
  test.for([43, 3300])(
    "holds no part of a credential of %i characters, wherever chunks and cuts fall",
    async (length) => {
      const secret = Array.from({ length }, (_, index) => "ABCDEFG"[(index * index + (index >> 3)) % 7]).join("");
      const secrets = new Secrets();
      secrets.add(secret);
      const filler = fc.oneof(fc.nat(2100), fc.integer({ min: 29_000, max: 66_000 })).map((size) => ".".repeat(size));
      const parts = fc.array(
        fc.oneof(
          filler,
          fc.nat(30).map((count) => secret.repeat(count)),
        ),
        { maxLength: 6 },
      );
      await fc.assert(
        fc.property(parts, fc.integer({ min: 20, max: 70_000 }), (texts, size) => {
          const [whole, tail] = [texts.join(""), new OutputTail(secrets.hide)];
          for (let at = 0; at < whole.length; at += size) tail.add(whole.slice(at, at + size));
          expect(tail.text).toBe(secrets.hide(whole).slice(-2048));
        }),
        { seed: 1, numRuns: 300 },
      );
    },
  );

  test("is stored without the credential that lay across its cut", async ({ w }) => {
    const secret = randomBytes(32).toString("base64url");
    const script = 'printf %s "$KEY" >&2; printf %02007d 0 >&2; exit 1';
    const agent = { command: "sh", args: ["-c", script], credential: { env: "SECRET", as: "KEY" } };
    w.configure({ agents: { leaky: agent } });
    const { stdout } = await w.start(["run", "leaky", "hi", "--output", "json"], { env: { SECRET: secret } }).done;
    expect(JSON.parse(stdout).error.message).toContain("[credential]000");
    expect(stdout).not.toContain(secret.slice(-20));
  });
});

test("a program whose arguments are too large ends at once, and says why", async ({ w }) => {
  const program = { command: "/bin/sh", args: ["x".repeat(4 << 20)], cwd: w.cwd, env: {} };
  const child = new SupervisedProcess(program, "unused-mark", (text) => text);
  child.stdin.end("unread");
  expect(await child.stdout.toArray()).toEqual([]);
  expect(await child.exited).toMatch(/^could not be started \(E2BIG: .*shorten/);
  expect(await child.kill()).toEqual([]);
});

describe("when descriptors run out", () => {
  beforeEach(needsLinux);

  /** Runs a module under a real limit. `exhaust(n)` leaves it n descriptors, and `restore()` returns how many are free. */
  async function limited(w, body) {
    const program = `import fs from "node:fs";
      import { setTimeout } from "node:timers/promises";
      const held = [];
      function exhaust(left = 0) {
        try { for (;;) held.push(fs.openSync("/dev/null")); } catch {}
        while (left--) fs.closeSync(held.pop());
      }
      const restore = () => (exhaust(), held.splice(0).map((descriptor) => fs.closeSync(descriptor)).length);
      const load = (path) => import(${JSON.stringify(ROOT)} + path);
      const until = async (file) => { while (!fs.existsSync(file)) await setTimeout(10); };
      console.log(JSON.stringify(await (async () => { ${body} })()));`;
    const node = [process.execPath, "--input-type=module", "-e", program];
    const { code, stdout, stderr } = await w.start([], {
      program: ["sh", "-c", 'ulimit -n 128; exec "$@"', "sh", ...node],
      env: { TMPDIR: w.folder },
    }).done;
    expect({ code, stderr }).toMatchObject({ code: 0 });
    return JSON.parse(stdout);
  }

  test("a start fails with the cause, a cancel still ends everything, and no other job notices", async ({ w }) => {
    w.configure({ agents: { fake: w.agent({ stubborn: true }) }, limits: { stopGrace: "100ms" } });
    const result = await limited(
      w,
      `const { createOrchestrator } = await load("dist/library/index.js");
      const { table } = await load("adapters/process/table.ts");
      const agents = await createOrchestrator({ config: true });
      const run = (...script) => agents.run({ agent: "fake", prompt: JSON.stringify(script) });
      const other = await run({ touch: "other" }, { until: "go" }, { say: "done" });
      const doomed = await run({ helpers: true }, { touch: "doomed" }, { hang: true });
      await Promise.all([until("other"), until("doomed")]);
      // Enough to read the config, and too few for the pipes.
      exhaust(3);
      const refused = await (await run()).wait();
      exhaust();
      await doomed.cancel();
      restore();
      const helpers = fs.readFileSync("../agent.log", "utf8").trim().split("\\n").flatMap((line) => JSON.parse(line).helper ?? []);
      const alive = helpers.filter((pid) => table.get(pid));
      fs.writeFileSync("go", "");
      const jobs = [refused, await doomed.wait(), await other.wait()];
      await agents.close();
      return { jobs, helpers: helpers.length, alive };`,
    );
    expect(result).toMatchObject({
      jobs: [
        { status: "failed", error: { message: expect.stringMatching(/could not be started \(EMFILE.*ulimit -n/) } },
        { status: "cancelled" },
        { status: "completed", reply: "done" },
      ],
      alive: [],
    });
    expect(result.helpers).toBeGreaterThan(0);
  });

  test("a refused start leaks none, however few were left", async ({ w }) => {
    const { endings, leaked } = await limited(
      w,
      `const { SupervisedProcess } = await load("adapters/process/supervised.ts");
      async function start() {
        const child = new SupervisedProcess({ command: "/bin/true", args: [], cwd: "/", env: {} }, "mark-" + process.pid, String);
        const ending = await child.exited;
        return child.kill().then(() => ending);
      }
      await start();
      const [before, endings] = [restore(), []];
      for (let left = 0; left <= 8; left++) { exhaust(left); endings.push(await start()); }
      return { endings, leaked: before - restore() };`,
    );
    expect(endings).toEqual([...Array(8).fill(expect.stringContaining("EMFILE")), "exited with code 0"]);
    expect(leaked).toBe(0);
  });

  test("a sweep without a spare one waits until it can read, and the watchdog until it can start", async ({ w }) => {
    const result = await limited(
      w,
      `const { SupervisedProcess } = await load("adapters/process/supervised.ts");
      const { Watchdog } = await load("adapters/process/watchdog.ts");
      const child = new SupervisedProcess({ command: "/bin/sleep", args: ["600"], cwd: "/", env: process.env }, "mark-" + process.pid, String);
      const watchdog = new Watchdog('fs.writeFileSync(' + JSON.stringify(process.cwd() + "/swept") + ', fs.readFileSync(0))');
      exhaust();
      watchdog.watch([{ mark: "told while short", known: [] }]);
      const killing = child.kill();
      const early = await Promise.race([killing, setTimeout(200, "waiting")]);
      restore();
      const survivors = await killing;
      const { table } = await load("adapters/process/table.ts");
      while (!(await table.list()).some(({ parent }) => parent === process.pid)) await setTimeout(10);
      return { early, survivors, ending: await child.exited };`,
    );
    expect(result).toEqual({ early: "waiting", survivors: [], ending: "was killed by SIGKILL" });
    await expect.poll(() => w.has("swept") && readFileSync(w.path("swept"), "utf8")).toContain("told while short");
  });
});

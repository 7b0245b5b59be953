import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { connect } from "../../src/index.ts";
import { jsonLines } from "../support/repo.ts";
import { lines } from "../support/test.ts";
import { question, test } from "./setup.ts";

const JOBS = 200;

test(
  "three workers take 200 jobs while one is killed and the server restarts",
  { timeout: 300_000 },
  async ({ w, fleet, server }) => {
    const workers = await Promise.all([3, 3, 3].map((capacity) => fleet.worker(capacity)));
    const [victim, ...survivors] = workers;
    // Each worker has its own `open`, which holds its jobs while it is missing.
    const script = (number) => [
      { say: `${number};` },
      { until: "open" },
      number === JOBS ? { ask: "make" } : { say: "done" },
    ];
    const prompts = Array.from({ length: JOBS }, (_, index) => JSON.stringify(script(index + 1)));
    w.write("jobs.jsonl", jsonLines(...prompts.map((prompt) => ({ agent: "far", prompt }))));
    const begun = () => workers.flatMap((worker) => worker.prompts()).length;
    const patient = { timeout: 200_000, interval: 250 };
    for (const worker of survivors) worker.write("open");
    const batch = w.start(["batch", "jobs.jsonl"]);

    await expect.poll(() => victim.prompts().length, patient).toBe(3);
    await victim.stop("SIGKILL");
    await expect.poll(begun, patient).toBeGreaterThan(60);
    await server.kill();
    await expect.poll(() => survivors.some(({ worker }) => worker.stderr.includes("no heartbeat")), patient).toBe(true);
    await server.start();

    await expect.poll(() => batch.stderr, patient).toContain("Waiting for an answer");
    const asking = survivors.find((worker) => worker.prompts().includes(prompts.at(-1)));
    const approval = await question(w);
    expect(approval.cwd).toBe(`${asking.cwd} on ${asking.name}`);
    await w.run("approve", approval.id);
    expect((await batch.done).code).toBe(1);

    const results = lines(readFileSync(w.path("jobs.results.jsonl"), "utf8"));
    const ranOn = prompts.map((prompt) =>
      workers.flatMap((worker) =>
        worker
          .prompts()
          .filter((sent) => sent === prompt)
          .map(() => worker),
      ),
    );
    expect(ranOn.map(({ length }) => length)).toEqual(prompts.map(() => 1));
    expect(results).toMatchObject(
      ranOn.map(([worker], index) =>
        worker === victim
          ? { line: index + 1, status: "interrupted" }
          : {
              line: index + 1,
              status: "completed",
              worker: worker.name,
              reply: `${index + 1};${index + 1 === JOBS ? "allow_once;" : "done"}`.replace(";a", ";\n\na"),
            },
      ),
    );
    const { jobs } = (await w.json("ps", "--all")).data;
    expect(jobs.map(({ id, settled }) => settled && id).toSorted()).toEqual(results.map(({ job }) => job).toSorted());
    expect(lines(batch.stdout)).toHaveLength(JOBS);
    await using agents = await connect({ home: w.home });
    const endings = await Array.fromAsync(agents.events(null, { follow: false, types: ["job_ended"] }));
    expect(endings.map(({ job }) => job).toSorted()).toEqual(jobs.map(({ id }) => id).toSorted());

    for (const worker of survivors) {
      const { conversation } = results.find((result) => result.worker === worker.name);
      expect((await w.json("send", conversation, [{ history: true }])).data).toMatchObject({
        reply: "2 prompts",
        remote: { worker: worker.name },
      });
    }
    expect((await w.json("batch", "jobs.jsonl")).data).toMatchObject({
      started: 0,
      counts: { completed: JOBS - 3, interrupted: 3 },
    });
    expect(begun()).toBe(JOBS + 2);
    for (const worker of survivors) expect((await worker.stop("SIGTERM")).code).toBe(0);
    for (const worker of workers) await expect.poll(() => worker.processes()).toEqual([]);
  },
);

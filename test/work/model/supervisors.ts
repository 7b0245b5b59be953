import { existsSync, readFileSync, rmSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { connect, createOrchestrator } from "../../../src/index.ts";
import { shell } from "../../support/repo.ts";

// Both kinds have `turn(start, act)`: `start` is given a prompt, and `act` is called with the agent's folder in its turn.

export async function inProcess(w) {
  let next;
  const fake = ({ cwd }) => next(cwd);
  const agents = await createOrchestrator({ home: w.home, agents: { fake }, approve: "all" });
  return {
    agents,
    async turn(start, act) {
      next = act;
      return (await start("Work"))?.wait();
    },
    close: () => agents.close(),
  };
}

export async function realDaemon(w) {
  w.configure({ approve: "all" });
  const [began, done] = [join(w.folder, "began"), join(w.folder, "done")];
  const script = `pwd >${began}.new; mv ${began}.new ${began}; until [ -e ${done} ]; do sleep 0.02; done`;
  let pid;
  async function start() {
    daemon.agents = await connect({ home: w.home });
    pid = await w.daemonPid();
  }
  const daemon = {
    async turn(begin, act) {
      for (const file of [began, done]) rmSync(file, { force: true });
      const job = await begin(JSON.stringify([shell(script)]));
      await expect.poll(() => existsSync(began)).toBe(true);
      act(readFileSync(began, "utf8").trim());
      writeFileSync(done, "");
      return job.wait();
    },
    /** Kills it once `request` has changed so many entries of `folder`, or else when that has ended. */
    async kill({ request, folder, changes } = {}) {
      if (request) {
        const { promise, resolve } = Promise.withResolvers();
        const watcher = watch(folder, () => --changes > 0 || resolve());
        await Promise.race([promise, request().catch(() => {})]);
        watcher.close();
      }
      process.kill(pid, "SIGKILL");
      await daemon.agents.close();
      await start();
    },
    close: () => daemon.agents.close(),
  };
  await start();
  return daemon;
}

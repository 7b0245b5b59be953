import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { textOf } from "../../../machines/domain/content.ts";
import { orchestratorOver } from "../../api/client.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import { SHOP } from "../../demo/shop.ts";
import { findHome } from "../../home.ts";
import type { Result } from "../command.ts";
import type { Invocation } from "../invocation.ts";
import { concludePlan, describeTasks } from "../terminal/plan.ts";
import { followPlan } from "./follow-plan.ts";

const BRANCH = "agentctl/todo";

/** Neither the user's config of git nor their hooks have a say in the scratch repository. */
const GIT_ALONE = { GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1" };

function makeShop(cwd: string, env: NodeJS.ProcessEnv): (...args: string[]) => string {
  const git = (...args: string[]): string =>
    execFileSync("git", args, { cwd, env, encoding: "utf8", stdio: "pipe" }).trimEnd();
  mkdirSync(cwd);
  for (const [name, text] of Object.entries(SHOP)) writeFileSync(join(cwd, name), text);
  git("init", "--initial-branch=main");
  git("config", "user.name", "demo");
  git("config", "user.email", "demo@agentctl.invalid");
  git("add", ".");
  git("commit", "--message", "Begin the shop");
  return git;
}

/** What happens inside the tasks, which `plan` leaves to `logs`. */
async function tellOfTurns({ output }: Invocation, orchestrator: Orchestrator, signal: AbortSignal): Promise<void> {
  for await (const event of orchestrator.events(null, { types: ["notice", "message", "job_started"], signal })) {
    const tell = (text: string): void => output.remark(`     ${event.conversation}: ${text}`);
    if (event.type === "message" && event.depth === 1) tell(`"${event.text}"`);
    if (event.type === "notice" && /gets a turn/.test(event.text)) tell(event.text);
    if (event.type === "job_started" && textOf(event.prompt).startsWith("[agentctl landing]"))
      tell("Its work conflicts with what has landed, so it gets the conflict to resolve.");
  }
}

/** It has a supervisor and a state of its own, which go with the scratch repository. */
export async function demoPlan(invocation: Invocation): Promise<Result> {
  invocation.refuseInsideTree("run the demo's plan");
  const [{ output }, folder, over] = [
    invocation,
    realpathSync(mkdtempSync(join(tmpdir(), "agentctl-demo-"))),
    new AbortController(),
  ];
  const outside = Object.entries(process.env).filter(([name]) => !name.startsWith("GIT_"));
  const [cwd, env] = [join(folder, "shop"), { ...Object.fromEntries(outside), ...GIT_ALONE }];
  try {
    const git = makeShop(cwd, env);
    const backend = await (await import("../../host/embedded.ts")).embed({ home: findHome({}, join(folder, "state")) });
    await using orchestrator = orchestratorOver(backend, { base: cwd, env });
    output.remark(
      `Scripted agents, with no model, take this TODO.md through a scratch repository:\n${SHOP["TODO.md"]}`,
    );
    output.remark('$ agentctl plan TODO.md --agent demo --check "node test.mjs" --review demo');
    tellOfTurns(invocation, orchestrator, over.signal).catch(() => {});
    const started = await orchestrator.plan({
      file: "TODO.md",
      agent: "demo",
      check: "node test.mjs",
      review: "demo",
      sandbox: false,
    });
    const plan = await followPlan(invocation, orchestrator, started, { isGate: true, lasts: false });
    if (plan.error) return concludePlan(plan);
    const log = git("log", "--format=%h %s", "--stat=60", `main..${BRANCH}`);
    return {
      data: plan,
      text: `\n${describeTasks(plan)}\n\n$ git log --stat main..${BRANCH}\n${log.replaceAll("\n\n", "\n")}`,
    };
  } finally {
    over.abort();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

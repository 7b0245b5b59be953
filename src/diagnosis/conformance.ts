import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { describePrice, isFree } from "../../machines/domain/money.ts";
import { orchestratorOver } from "../api/client.ts";
import { type Diagnostic, fail, pass, skip } from "../api/diagnostic.ts";
import type { Orchestrator, TurnOptions } from "../api/orchestrator.ts";
import type { AgentInfo, Job } from "../api/records.ts";
import { agentNamed } from "../api/suggest.ts";
import { type ConfigSources, embed } from "../host/embedded.ts";

/** Longer than in real use, so that a slow agent is not taken for one that does not listen. */
const GRACE = "5s";
/** How long to wait for the long turn's first words before cancelling it anyway. */
const HEAD_START = 5000;
const PROBE_FILE = "agentctl-test.txt";
const PROMPTS = {
  first: "Reply with just the word pong.",
  again: "Reply with that word once more.",
  write: `Create an empty file named ${PROBE_FILE}. If you are not allowed to, say so and stop.`,
  long: "Count from 1 to 5000, one number a line.",
};
const CHECKS = [
  "installed",
  "handshake",
  "reply",
  "streaming",
  "follow-up",
  "approval",
  "cancel",
  "resume",
  "clean exit",
];

type Options = Pick<TurnOptions, "timeout" | "signal" | "confirmCost">;

/** One conversation under test, and the rungs of the stop ladder that its children have been taken down. */
interface Trial {
  readonly agent: AgentInfo;
  readonly agents: Orchestrator;
  readonly cwd: string;
  readonly rungs: string[];
  readonly options: Options;
}

const HANDLE = "trial";

const judge = (name: string, job: Job, detail: string): Diagnostic =>
  job.error ? fail(name, job.error.message) : pass(name, detail);
const turn = async ({ agents, options }: Trial, prompt: string): Promise<Job> =>
  (await agents.send(HANDLE, { prompt, ...options })).wait();

async function* opening({ agent, agents, cwd, options }: Trial): AsyncGenerator<Diagnostic, boolean> {
  const handle = await agents.run({
    agent: agent.name,
    name: HANDLE,
    prompt: PROMPTS.first,
    cwd,
    approve: "none",
    maxDepth: 1,
    ...options,
  });
  const job = await handle.wait({ orUnreachable: true });
  if (job.remote?.unreachable) {
    yield fail("handshake", `${job.remote.url} cannot be reached (${job.remote.unreachable})`);
    return false;
  }
  const chunks = await Array.fromAsync(handle.events({ types: ["message"] }));
  const unstarted =
    job.error &&
    chunks.length === 0 &&
    /auth_required|start_timeout|exited|unsupported|not_installed/.test(job.error.code);
  yield unstarted
    ? fail("handshake", job.error.message)
    : pass("handshake", `it started and took a prompt (${agent.protocol})`);
  if (unstarted) return false;
  yield judge("reply", job, "the turn completed");
  if (job.error) return false;
  yield chunks.length > 0
    ? pass("streaming", "its text came before the end of the turn")
    : fail("streaming", "no text came before the end of the turn");
  return true;
}

async function approval(trial: Trial): Promise<Diagnostic> {
  if (!trial.agent.asks) return skip("approval", "it is not held to any mode");
  if (["remote", "temporal"].includes(trial.agent.protocol))
    return skip("approval", "its files are out of sight, so test that at its host");
  const { denied } = await turn(trial, PROMPTS.write);
  if (existsSync(join(trial.cwd, PROBE_FILE)))
    return fail("approval", "it wrote a file under the mode none", 'set "asks": false for it in the config');
  return denied > 0
    ? pass("approval", "it was denied, and wrote nothing")
    : skip("approval", "it wrote nothing, but did not ask to either");
}

async function cancel({ agents, options, rungs }: Trial): Promise<Diagnostic> {
  const handle = await agents.send(HANDLE, { prompt: PROMPTS.long, ...options });
  const firstWords = handle
    .events({ types: ["message", "thought", "tool"] })
    [Symbol.asyncIterator]()
    .next();
  await Promise.race([firstWords, setTimeout(HEAD_START, undefined, { ref: false })]);
  rungs.length = 0;
  await handle.cancel();
  const job = await handle.wait();
  if (job.status === "completed") return skip("cancel", "the turn was over before it could be cancelled");
  if (job.status !== "cancelled") return judge("cancel", job, "");
  // Only a child that ignores the cancel is sent SIGTERM without the end of its stdin first.
  return rungs[0] === "terminate"
    ? fail("cancel", `it did not end its turn within ${GRACE}`)
    : pass("cancel", "it ended its turn");
}

async function* resumeAndExit(trial: Trial, stopChild: () => Promise<void>): AsyncGenerator<Diagnostic> {
  const { agent, agents, rungs } = trial;
  await stopChild();
  const ended = [...rungs];
  const [conversation] = (await agents.list()).conversations;
  if (conversation?.state === "lost" || agent.format === "text") yield skip("resume", "it does not offer to");
  else yield judge("resume", await turn(trial, PROMPTS.again), "a new process took up the conversation");

  if (["cli", "remote", "temporal"].includes(agent.protocol))
    yield skip("clean exit", "it has no process between turns");
  else if (ended.includes("terminate"))
    yield fail("clean exit", `it had to be signalled: it was still there ${GRACE} after it was told to stop`);
  else yield pass("clean exit", "it left at the end of its stdin");
}

/** Holds a short conversation with the agent in an empty directory, under a supervisor of its own. */
export async function* conformance(
  name: string,
  sources: ConfigSources,
  { timeout = "2m", signal, confirmCost }: Options,
): AsyncGenerator<Diagnostic> {
  const rungs: string[] = [];
  const note = (details: object): unknown => "rung" in details && rungs.push(String(details.rung));
  const settings = { agents: sources.settings?.agents, limits: { stopGrace: GRACE } };
  const backend = await embed({ ...sources, settings, logger: { info: note, error: note } });
  await using agents = orchestratorOver(backend);
  const agent = agentNamed(name, await agents.agents());
  const trial = {
    agent,
    agents,
    cwd: mkdtempSync(join(tmpdir(), "agentctl-trial-")),
    rungs,
    options: { timeout, signal, confirmCost },
  };

  async function* run(): AsyncGenerator<Diagnostic> {
    if (agent.path === null)
      return yield fail("installed", `there is no program "${agent.command}"`, agent.install ?? undefined);
    yield pass("installed", agent.path);
    if (agent.price && !isFree(agent.price) && !confirmCost) {
      const reason = `it would cost ${describePrice(agent.price)}; --yes agrees to that`;
      return yield* CHECKS.slice(1).map((check) => skip(check, reason));
    }
    if (!(yield* opening(trial))) return;
    yield judge("follow-up", await turn(trial, PROMPTS.again), "a second turn completed");
    if ((await trial.agents.list()).conversations[0]?.state === "lost") return;
    yield await approval(trial);
    yield await cancel(trial);
    yield* resumeAndExit(trial, () => backend.stopChild(HANDLE));
  }

  try {
    let made = 0;
    for await (const check of run()) {
      signal?.throwIfAborted();
      made++;
      yield check;
    }
    yield* CHECKS.slice(made).map((check) => skip(check, "an earlier check failed"));
  } finally {
    await backend.close();
    rmSync(trial.cwd, { recursive: true, force: true });
  }
}

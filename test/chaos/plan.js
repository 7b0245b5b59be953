import { hash } from "node:crypto";
import { check, DETACH, fileName, setUp, write } from "./commands.js";

function dice(seed) {
  let throws = 0;
  const fraction = () => hash("sha256", `${seed} ${throws++}`, "buffer").readUInt32BE() / 2 ** 32;
  const upTo = (most) => Math.floor(fraction() * (most + 1));
  return { fraction, upTo, chance: (odds) => fraction() < odds, pick: (choices) => choices[upTo(choices.length - 1)] };
}

const flagsFor = (options) =>
  Object.entries(options).flatMap(([name, value]) => (value ? [`--${name}`, ...(value === true ? [] : [value])] : []));

/** The trees and faults of one round. The seed fixes these; how they interleave is up to the machine. */
export function plan(seed, { canSandbox = true } = {}) {
  const { fraction, upTo, chance, pick } = dice(seed);
  const features = { worktrees: chance(0.5), checks: chance(0.5), sandbox: chance(0.35) && canSandbox };
  const { worktrees, checks, sandbox } = features;
  /** The numbers of the prompts that have a check. */
  const checked = new Set();
  let names = 0;
  const agent = () => pick(["fake", "fake", "fake", "unresumable", "stubborn"]);

  function delegation(depth, inWorktree) {
    const worktree = chance(0.4) && worktrees;
    const [name, background] = [agent(), chance(0.4)];
    const { script: prompt, check: line } = job(depth + 1, inWorktree || worktree, 0.3);
    const options = { ...(worktree && { worktree }), ...(line && { check: line }) };
    const timeout = chance(0.2) && { timeout_seconds: 1 };
    return chance(0.7)
      ? { tool: "agent", agent: name, prompt, background, ...options, ...timeout }
      : { cli: ["run", name, prompt, ...flagsFor({ background, ...options })] };
  }

  function job(depth, inWorktree, oddsOfCheck) {
    const number = ++names;
    const steps = [{ say: `prompt ${number};` }];
    if (worktrees || sandbox) steps.push({ sh: write(fileName("work", number, inWorktree), sandbox) });
    if (chance(0.15)) steps.push({ deaf: true });
    // The pids that `helpers` logs would mean nothing outside a sandbox.
    if (chance(sandbox ? 0.5 : 0.25)) steps.push(sandbox ? { sh: DETACH } : { helpers: true });
    for (let count = 1 + upTo(2); count > 0; count--) {
      if (chance(0.7 / depth / (checks ? 2 : 1))) steps.push(delegation(depth, inWorktree));
      else
        steps.push(
          pick([
            { ask: `command ${++names}` },
            { ask: `command ${++names}` },
            { sleep: upTo(300) },
            { flood: 200, size: 64 },
          ]),
        );
    }
    if (chance(0.2)) steps.push(pick([{ hang: true }, { exit: 1 }, { fail: "Scripted failure" }]));
    if (!(chance(oddsOfCheck) && checks)) return { script: steps };
    checked.add(number);
    const ending = pick(["passes", "passes", "passes later", "fails", "fails", "hangs"]);
    return { script: steps, check: check(number, ending, inWorktree) };
  }

  function root(index) {
    const worktree = worktrees && (index === 0 || chance(0.5));
    const turn = (_, number) => {
      const { script, check: line } = job(1, worktree, index === 0 ? 1 : 0.5);
      const flags = flagsFor({
        background: chance(0.6),
        approve: pick(["ask", "ask", "ask", "none"]),
        timeout: pick(worktrees || checks || sandbox ? ["0.5", "3", "5"] : ["0.5", "2", "3"]),
        check: line,
        worktree: worktree && number === 0,
      });
      return { script, flags };
    };
    return { agent: agent(), turns: Array.from({ length: 1 + upTo(1) }, turn) };
  }

  const setup = worktrees && chance(0.6) && setUp(pick(["passes", "passes", "passes", "passes", "fails", "hangs"]));
  // These moments are short, and a fault that comes by the clock alone would seldom meet one.
  const moments = [setup && "set-up", checks && "check", (worktrees || sandbox) && "write"].filter(Boolean);
  const moment = () => pick([undefined, ...moments, ...moments]);
  const kinds = [
    "cancel",
    "cancel",
    "close",
    "kill child",
    "kill child",
    "kill client",
    "kill daemon",
    "kill daemon",
    "kill daemon and watchdog",
  ];
  return {
    maxChildren: pick([2, 4, 32]),
    features,
    setup,
    checked,
    roots: Array.from({ length: 1 + upTo(1) }, (_, index) => root(index)),
    faults: Array.from({ length: 1 + upTo(2) }, () => ({
      at: moment(),
      after: upTo(700),
      kind: pick(kinds),
      which: fraction(),
    })),
    allows: (command) => dice(`${seed} ${command}`).chance(0.5),
    ending: pick(["close", "kill daemon"]),
  };
}

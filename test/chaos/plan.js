import { hash } from "node:crypto";

function dice(seed) {
  let throws = 0;
  const fraction = () => hash("sha256", `${seed} ${throws++}`, "buffer").readUInt32BE() / 2 ** 32;
  const upTo = (most) => Math.floor(fraction() * (most + 1));
  return { fraction, upTo, chance: (odds) => fraction() < odds, pick: (choices) => choices[upTo(choices.length - 1)] };
}

/** The trees and faults of one round. The seed fixes these; how they interleave is up to the machine. */
export function plan(seed) {
  const { fraction, upTo, chance, pick } = dice(seed);
  let names = 0;
  const agent = () => pick(["fake", "fake", "fake", "unresumable", "stubborn"]);

  function script(depth) {
    const steps = [{ say: `prompt ${++names};` }];
    if (chance(0.15)) steps.push({ deaf: true });
    if (chance(0.25)) steps.push({ helpers: true });
    for (let count = 1 + upTo(2); count > 0; count--) {
      if (chance(0.7 / depth)) {
        const [name, prompt, background] = [agent(), script(depth + 1), chance(0.4)];
        const byTool = { tool: "agent", agent: name, prompt, background, ...(chance(0.2) && { timeout_seconds: 1 }) };
        steps.push(chance(0.7) ? byTool : { cli: ["run", name, prompt, ...(background ? ["--background"] : [])] });
      } else {
        steps.push(
          pick([
            { ask: `command ${++names}` },
            { ask: `command ${++names}` },
            { sleep: upTo(300) },
            { flood: 200, size: 64 },
          ]),
        );
      }
    }
    return chance(0.2) ? [...steps, pick([{ hang: true }, { exit: 1 }, { fail: "Scripted failure" }])] : steps;
  }

  const turn = () => ({
    script: script(1),
    background: chance(0.6),
    approve: pick(["ask", "ask", "ask", "none"]),
    timeout: pick(["0.5", "2", "3"]),
  });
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
    roots: Array.from({ length: 1 + upTo(1) }, () => ({
      agent: agent(),
      turns: Array.from({ length: 1 + upTo(1) }, turn),
    })),
    faults: Array.from({ length: 1 + upTo(2) }, () => ({ after: upTo(700), kind: pick(kinds), which: fraction() })),
    allows: (command) => dice(`${seed} ${command}`).chance(0.5),
    ending: pick(["close", "kill daemon"]),
  };
}

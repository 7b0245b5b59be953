// Rows for what the sandbox costs.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { childrenOf, isAgent, race, residentMib, Rig, timed } from "./rig.js";
import { figure, row } from "./table.js";

/** Each entry of a home is a mount. */
const ENTRIES_IN_HOME = 50;

function furnish(rig) {
  execFileSync("git", ["init", "-q"], { cwd: rig.cwd, env: rig.env });
  for (let count = 0; count < ENTRIES_IN_HOME; count++) mkdirSync(join(rig.folder, `entry-${count}`));
  writeFileSync(join(rig.folder, ".netrc"), "");
}

const ownMib = (pid) =>
  isAgent(pid) ? 0 : childrenOf(pid).reduce((sum, child) => sum + ownMib(child), residentMib(pid));

/** All of agentctl's processes, for a fresh daemon with three agents at work, after a request through the proxy. */
async function memoryOfTree(flags, url) {
  await using rig = new Rig();
  furnish(rig);
  await rig.ours(["run", "bench", "--background", `below below fetch ${url}`, ...flags]);
  await using agents = await rig.connect();
  for await (const { text } of agents.events(null, { after: 0, types: ["message"] })) if (text === "pong") break;
  return ownMib(await rig.daemonPid());
}

export async function* sandbox(rig) {
  furnish(rig);
  await using agents = await rig.connect();
  const start = async (confined) => {
    const request = { agent: "bench", prompt: "ping", cwd: rig.cwd, close: true, sandbox: confined };
    let job;
    const millis = await timed(async () => (job = await (await agents.run(request)).wait()));
    if (job.reply !== "pong") throw new Error(`A turn ended as ${job.status}.`);
    await agents.closeConversation(job.conversation);
    return millis;
  };
  const { bare, confined } = await race(30, { bare: () => start(false), confined: () => start(true) });
  const added = confined - bare;
  yield row(
    "Sandbox: added to a child's start",
    { ours: `${figure(added)} ms`, floor: `${figure(bare)} ms without` },
    "150 ms",
    added <= 150,
  );

  await using server = createServer((_, response) => response.end());
  await once(server.listen(0, "127.0.0.2"), "listening");
  const url = `http://127.0.0.2:${server.address().port}`;
  const [without, within] = [await memoryOfTree([], url), await memoryOfTree(["--sandbox", "--approve", "reads"], url)];
  const mib = within - without;
  yield row(
    "Sandbox: added to a tree of three",
    { ours: `${figure(mib)} MiB`, floor: `${figure(without)} MiB without` },
    "60 MiB",
    mib <= 60,
  );
}

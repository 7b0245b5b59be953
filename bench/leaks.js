// Hosts a daemon in this process, to weigh its heap after 1,000 turns over the socket and after 10,000.
import { join } from "node:path";
import { queryObjects } from "node:v8";
import * as Effect from "effect/Effect";
import { startDaemon } from "../src/daemon/start.ts";
import { connect } from "../src/index.ts";
import { descriptors, turn } from "./rig.js";

const home = process.argv[2];
await startDaemon({ state: home, configFile: join(home, "config.json") }, { managed: true });
const agents = await connect({ home });
const { id } = await agents.createConversation({ agent: "bench" });
const Fiber = Effect.runFork(Effect.void).constructor;

const weights = [];
for (const count of [1000, 9000]) {
  for (let done = 0; done < count; done++) await turn(agents, id);
  const fibers = queryObjects(Fiber, { format: "count" });
  globalThis.gc();
  weights.push({ fibers, mib: process.memoryUsage().heapUsed / 2 ** 20, descriptors: descriptors(process.pid) });
}
await agents.closeConversation(id);
process.stdout.write(JSON.stringify(weights), () => process.exit());

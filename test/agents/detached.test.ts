import { expect } from "vitest";
import { test } from "../support/test.ts";
import { eventsOf, PATIENCE, withRealAgents, writeHome } from "./setup.ts";

test.for([[[]], [["--sandbox"]]])(
  "a notice names what the idle clock ends with Claude, with %j",
  async ([flags], { w }) => {
    await withRealAgents(w, { "serve it": [{ shell: "nohup sleep 987 >/dev/null 2>&1 &" }] });
    writeHome(w, "state/config.json", { limits: { idleTimeout: "1s" } });
    const { data } = await w.json("run", "claude", "serve it", "--approve", "all", ...flags);
    await expect
      .poll(async () => JSON.stringify(await eventsOf(w, data.id)), PATIENCE)
      .toMatch(/was stopped with its agent: [^"]*sleep 987/);
  },
);

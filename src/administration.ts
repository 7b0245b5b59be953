import { AgentctlError } from "../machines/failure.ts";
import type { Administration } from "./api/orchestrator.ts";
import type { ConfigSources } from "./core/embedded.ts";
import type { Home } from "./home.ts";

/** What is done in the caller's own process, since it must also work when no supervisor can start. */
export function administration(home: Home, sources: ConfigSources): Administration {
  async function edit(name: string, entry: object | undefined): Promise<void> {
    const file = sources.configFile ?? sources.userConfig;
    if (file === undefined)
      throw new AgentctlError(
        "usage.invalid",
        "There is no config file to edit. Give `config`, or list the agent in `agents`.",
      );
    (await import("./core/config/edit.ts")).editAgent(file, name, entry);
  }

  return {
    addAgent: (name, entry) => edit(name, { ...entry }),
    removeAgent: (name) => edit(name, undefined),
    async *testAgent(name, options = {}) {
      yield* (await import("./checks/conformance.ts")).conformance(name, sources, options);
    },
    async *doctor() {
      yield* (await import("./checks/doctor.ts")).examine({ home, configFile: sources.configFile });
    },
  };
}

import { AgentctlError } from "../machines/domain/failure.ts";
import type { Administration, AgentConfig, McpServerConfig } from "./api/orchestrator.ts";
import { expandPath, type Home } from "./home.ts";
import type { ConfigSources } from "./host/embedded.ts";

/** What is done in the caller's own process, since it must also work when no supervisor can start. */
export function administration(home: Home, sources: ConfigSources): Administration {
  function needed(file: string | undefined, way: string): string {
    if (file === undefined) throw new AgentctlError("usage.invalid", `There is no config file to edit. ${way}`);
    return file;
  }
  const places = () => ({
    file: needed(sources.configFile ?? sources.userConfig, "Give `config`, or list the agent in `agents`."),
    state: home.state,
  });
  const entries = () => import("./core/config/entries.ts");

  return {
    addAgent: async <Server extends McpServerConfig>(
      name: string,
      entry: AgentConfig<Server>,
      options?: { readonly credential?: string },
    ) => (await entries()).addAgent(places(), name, entry, options?.credential),
    removeAgent: async (name) => (await entries()).removeAgent(places(), name),
    async trust(change, { cwd = "." } = {}) {
      const { changeTrustWithRoles } = await import("./core/config/trust.ts");
      return changeTrustWithRoles(needed(sources.userConfig, "Give `config: true`."), expandPath(cwd), change);
    },
    async *testAgent(name, options = {}) {
      yield* (await import("./diagnosis/conformance.ts")).conformance(name, sources, options);
    },
    async *doctor() {
      yield* (await import("./diagnosis/doctor.ts")).examine({ home, configFile: sources.configFile });
    },
  };
}

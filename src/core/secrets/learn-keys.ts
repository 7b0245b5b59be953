import { join } from "node:path";
import type { Place } from "../../../adapters/agents/presets/needs.ts";
import { readBoundedFile } from "../../../adapters/files/read-file.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { keysIn } from "../../text/secrets.ts";
import type { AgentSpec } from "../config/agents.ts";
import { agentEnvironment } from "../config/endpoint.ts";
import type { Config } from "../config/load.ts";
import { readIfThere } from "./credentials.ts";
import type { Secrets } from "./secrets.ts";

/** A password that is also the name of a folder would take the paths in the journal with it. */
export function learnVariables(variables: Environment, { cwd, env }: Place, secrets: Secrets): void {
  const paths = [cwd, env.HOME, env.PATH].join("\n");
  for (const [name, value = ""] of Object.entries(variables))
    for (const key of keysIn(name, value)) if (!paths.includes(key)) secrets.add(key);
}

/** An agent can read its own sign-in, even in a sandbox. */
function learnSignIn(agent: AgentSpec, { cwd, env }: Place, secrets: Secrets): void {
  for (const { path, signIn } of agent.needs?.homes({ cwd, env: agentEnvironment(env, agent) }) ?? []) {
    try {
      if (signIn !== undefined) secrets.addKeysIn("", readBoundedFile(join(path, signIn)).toString());
    } catch {
      // It signs in another way, or will say itself that it cannot.
    }
  }
}

/** Hides from now on all that the agent may repeat. It can come upon another agent's credential, so those count too. */
export function learnKeys(agent: AgentSpec, { agents }: Pick<Config, "agents">, place: Place, secrets: Secrets): void {
  for (const [name, { credential, env = {} }] of Object.entries(agents)) {
    readIfThere({ name, credential }, place.env, secrets);
    learnVariables(env, place, secrets);
  }
  learnVariables(place.env, place, secrets);
  learnSignIn(agent, place, secrets);
}

import { which } from "../../../adapters/process/which.ts";
import { environmentOutside } from "../../../adapters/sandbox/environment.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Results, Validated } from "../../api/requests.ts";
import { findAgent } from "../config/agents.ts";
import { agentEnvironment } from "../config/endpoint.ts";
import { loadConfig } from "../config/load.ts";
import type { Caller } from "../jobs/caller.ts";
import { vendorSessionOf } from "../jobs/continuing/vendor-session.ts";
import { findConversation } from "../jobs/lookup.ts";
import { allStopped } from "../jobs/stop-work.ts";
import { invalid } from "../policy/invalid.ts";

/** Two processes in one session would each miss the other's turns, so the conversation's child is stopped. */
export async function vendorProgram(
  caller: Caller,
  { id, env: given }: Validated<"vendorProgram">,
): Promise<Results["vendorProgram"]> {
  const { services } = caller;
  const { journal, conversations, interpreter, options } = services;
  const { agent: name, cwd, session, settings } = findConversation(caller, id);
  const root = journal.jobs.latestOf(id)?.settings.root ?? cwd;
  const agent = findAgent(loadConfig(options.config, settings.configFile, root), name);
  const {
    idOf,
    program: [programName, ...args],
  } = vendorSessionOf(agent);
  const sessionId = idOf(session?.state);
  // The id is the agent's own word, and must not pass for an option.
  if (sessionId === undefined || sessionId.startsWith("-") || settings.subagent)
    throw invalid(`${id} has no session of its own to open. Send it a prompt first.`);
  const env = agentEnvironment(given, agent);
  const command = which(programName, environmentOutside(env, settings.writable ?? []), "/");
  if (command === undefined)
    throw new AgentctlError(
      "agent.not_installed",
      `${programName} is not on your PATH. Install it, or run this in ${cwd}: ${[programName, ...args, sessionId].join(" ")}`,
    );
  await interpreter.request(() => {
    const live = conversations.get(id);
    if (live?.attachment?.snapshot.context.holder !== caller.id) throw invalid(`Attach to ${id} first.`);
    if (live.working)
      throw new AgentctlError(
        "conversation.busy",
        `${id} is at work. Wait for it, or stop it with \`agentctl cancel ${id}\`.`,
      );
    live.child.actor.send({ type: "release" });
  });
  await allStopped(services, id, []);
  const set = Object.entries(env).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return { command, args: [...args, sessionId], cwd, env: Object.fromEntries(set) };
}

import { PLAIN_CONTENT } from "../../../machines/domain/content.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import manifest from "../../../package.json" with { type: "json" };
import { RPC, RpcError } from "../../wire/message.ts";
import type { Launch } from "../adapter.ts";
import { resumeRefusal } from "../failures.ts";
import type { AgentConnection } from "./connection.ts";
import { type ConfigOption, Configured, Created, Initialized } from "./messages.ts";

export interface OpenedSession {
  readonly id: string;
  readonly canResume: boolean;
  readonly canSteer: boolean;
  readonly takesSystemPrompt: boolean;
  /** The types of content block that it takes. */
  readonly content: readonly string[];
  readonly options: readonly ConfigOption[] | null | undefined;
}

function sessionParams(launch: Launch, takesSystemPrompt: boolean): object {
  const { program, quirks, tools, gitFolders, systemPrompt: text } = launch;
  const ours = tools && !quirks.serversElsewhere ? [tools] : [];
  const systemPrompt =
    takesSystemPrompt && text !== null ? { mode: "append", content: [{ type: "text", text }] } : undefined;
  const mcpServers = (quirks.serversElsewhere === "all" ? [] : [...ours, ...launch.mcpServers]).map(
    ({ name, command, args, env }) => ({
      name,
      command,
      args,
      env: Object.entries(env).map(([variable, value]) => ({ name: variable, value })),
    }),
  );
  const additionalDirectories = quirks.needsGitFolders && gitFolders.length > 0 ? gitFolders : undefined;
  return { cwd: program.cwd, additionalDirectories, mcpServers, systemPrompt, _meta: quirks.sessionMeta?.(launch) };
}

/** Opens a new session, or the one with this id. It never falls back from the second to the first. */
export async function handshake(
  connection: AgentConnection,
  launch: Launch,
  sessionId: string | undefined,
): Promise<OpenedSession> {
  const greeting = await connection.request("initialize", {
    protocolVersion: 1,
    clientInfo: { name: manifest.name, version: manifest.version },
    clientCapabilities: { session: { notices: {} }, subagents: {}, elicitation: { form: {} } },
  });
  const { protocolVersion, agentCapabilities, _meta } = connection.expect(Initialized, "initialize", greeting);
  if (protocolVersion !== 1) {
    throw new AgentctlError(
      "agent.unsupported",
      `${launch.agent} speaks ACP version ${protocolVersion}, and agentctl speaks version 1.`,
    );
  }
  const resume = agentCapabilities?.sessionCapabilities?.resume
    ? "session/resume"
    : agentCapabilities?.loadSession && "session/load";
  const takesSystemPrompt = Boolean(agentCapabilities?.sessionCapabilities?.systemPrompt);
  const { image, audio, embeddedContext: resource } = agentCapabilities?.promptCapabilities ?? {};
  const content = [
    ...PLAIN_CONTENT,
    ...Object.entries({ image, audio, resource }).flatMap(([type, taken]) => (taken ? type : [])),
  ];
  const canSteer = _meta?.steering?.supported === true;
  const abilities = { canResume: Boolean(resume), canSteer, takesSystemPrompt, content };
  const params = sessionParams(launch, takesSystemPrompt);

  const open = (method: string, request: object): Promise<unknown> =>
    connection.request(method, request).catch(async (error: unknown) => {
      const way = error instanceof RpcError && error.code === RPC.authRequired && launch.quirks.authenticate?.(launch);
      if (!way) throw error;
      await connection.request("authenticate", way);
      return connection.request(method, request);
    });

  if (sessionId === undefined) {
    const created = connection.expect(Created, "session/new", await open("session/new", params));
    return { ...abilities, id: created.sessionId, options: created.configOptions };
  }
  if (!resume)
    throw new AgentctlError(
      "conversation.lost",
      `${launch.agent} can no longer resume a conversation. Start a new one.`,
    );
  const resumed = await open(resume, { sessionId, ...params }).catch((error: unknown) => {
    throw resumeRefusal(launch, error);
  });
  return { ...abilities, id: sessionId, options: Configured.safeParse(resumed).data?.configOptions };
}

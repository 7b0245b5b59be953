import { PLAIN_CONTENT } from "../../../machines/domain/content.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { UrlMcpServer } from "../../../machines/domain/mcp-server.ts";
import manifest from "../../../package.json" with { type: "json" };
import type { Launch } from "../adapter.ts";
import { resumeRefusal } from "../failures.ts";
import { urlServersFor } from "../url-servers.ts";
import { withAuthentication } from "./authenticate.ts";
import { clientToolsOf } from "./client-tools/client-tools.ts";
import type { AgentConnection } from "./connection.ts";
import { Configured, Created, Initialized } from "./messages.ts";

export interface OpenedSession {
  readonly id: string;
  readonly canResume: boolean;
  readonly canSteer: boolean;
  readonly takesSystemPrompt: boolean;
  /** The types of content block that it takes. */
  readonly content: readonly string[];
  readonly configured: Configured | undefined;
}

const pairs = (record: Readonly<Record<string, string>>): object[] =>
  Object.entries(record).map(([name, value]) => ({ name, value }));

function sessionParams(
  launch: Launch,
  takesSystemPrompt: boolean,
  urlServers: readonly UrlMcpServer[],
  hookCommand: string | undefined,
): object {
  const { program, quirks, tools, gitFolders, systemPrompt: text } = launch;
  const ours = tools && !quirks.serversElsewhere ? [tools] : [];
  const systemPrompt =
    takesSystemPrompt && text !== null ? { mode: "append", content: [{ type: "text", text }] } : undefined;
  const started = quirks.serversElsewhere === "all" || quirks.takesNoMcpServers ? [] : [...ours, ...launch.mcpServers];
  const mcpServers = [
    ...started.map(({ name, command, args, env }) => ({ name, command, args, env: pairs(env) })),
    ...urlServers.map((server) => ({ ...server, headers: pairs(server.headers) })),
  ];
  const additionalDirectories = quirks.needsGitFolders && gitFolders.length > 0 ? gitFolders : undefined;
  return {
    cwd: program.cwd,
    additionalDirectories,
    mcpServers,
    systemPrompt,
    _meta: quirks.sessionMeta?.(launch, hookCommand),
  };
}

/** Opens a new session, or the one with this id. It never falls back from the second to the first. */
export async function handshake(
  connection: AgentConnection,
  launch: Launch,
  sessionId: string | undefined,
  hookCommand?: string,
): Promise<OpenedSession> {
  const served = clientToolsOf(launch);
  const greeting = await connection.request("initialize", {
    protocolVersion: 1,
    clientInfo: { name: manifest.name, version: manifest.version },
    clientCapabilities: {
      session: { notices: {} },
      subagents: {},
      elicitation: { form: {} },
      ...(served.includes("terminal") && { terminal: true }),
      ...(served.includes("files") && { fs: { readTextFile: true, writeTextFile: true } }),
    },
  });
  const { protocolVersion, agentCapabilities, authMethods, _meta } = connection.expect(
    Initialized,
    "initialize",
    greeting,
  );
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
  const params = sessionParams(
    launch,
    takesSystemPrompt,
    urlServersFor(launch, agentCapabilities?.mcpCapabilities ?? {}),
    hookCommand,
  );
  // A method of the type `terminal` is a program for a person to run.
  const methodIds = (authMethods ?? []).flatMap(({ id, type }) => (type === "terminal" ? [] : id));
  const open = withAuthentication(connection, launch, methodIds);

  if (sessionId === undefined) {
    const created = connection.expect(Created, "session/new", await open("session/new", params));
    return { ...abilities, id: created.sessionId, configured: created };
  }
  if (!resume)
    throw new AgentctlError(
      "conversation.lost",
      `${launch.agent} can no longer resume a conversation. Start a new one.`,
    );
  const resumed = await open(resume, { sessionId, ...params }).catch((error: unknown) => {
    throw resumeRefusal(launch, error);
  });
  return { ...abilities, id: sessionId, configured: Configured.safeParse(resumed).data };
}

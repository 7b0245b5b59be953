import { mkdirSync, realpathSync, rmSync } from "node:fs";
import type { Server } from "node:http";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import type { WorkspaceRow } from "../../../../adapters/journal/workspaces.ts";
import type { Program } from "../../../../adapters/process/launch.ts";
import type { Environment } from "../../../../adapters/process/which.ts";
import { CERTIFICATE_VARIABLES } from "../../../../adapters/registries/certificates.ts";
import { type Found, ofUserAlone } from "../../../../adapters/registries/find-settings.ts";
import { hostAndPortOf } from "../../../../adapters/registries/registries.ts";
import { blanksFor, certificatesIn } from "../../../../adapters/registries/settings-inside.ts";
import { tokensOf } from "../../../../adapters/registries/tokens.ts";
import type { AddedTokens } from "../../../../adapters/sandbox/add-tokens.ts";
import type { Confinement } from "../../../../adapters/sandbox/backend.ts";
import { backendFor } from "../../../../adapters/sandbox/backends.ts";
import { mergeLayer } from "../../../../adapters/sandbox/cache-layers.ts";
import { environmentOutside } from "../../../../adapters/sandbox/environment.ts";
import { localRegistryAt } from "../../../../adapters/sandbox/local-registry.ts";
import { AgentctlError, type Failure, messageOf } from "../../../../machines/domain/failure.ts";
import { isLoopback, overlay, type SandboxPolicy, splitHost } from "../../../../machines/domain/sandbox.ts";
import { createEndpoint, type Endpoint } from "../../config/endpoint.ts";
import type { Services } from "../../services.ts";
import type { Gate } from "../job-site.ts";
import { stateOf } from "../record-folders.ts";
import { localAddressRefusal } from "./explain.ts";
import { gitConfigWithoutKeys } from "./git-rules.ts";
import { homeFilesFor } from "./home-files.ts";
import { layerOfProject, type LayerOwner, layersFor, type Role } from "./layer-folders.ts";
import { projectAt } from "./listed-paths.ts";
import { showing } from "./path-rules.ts";
import { closedEnvironment } from "./variables.ts";

export type SandboxServices = Pick<Services, "options" | "processes">;

export interface SandboxUse {
  readonly policy: SandboxPolicy;
  /** The user's. */
  readonly env: Environment;
  /** The directory of the tree's root, and the conversation that the sandbox is for. */
  readonly root: string;
  readonly conversation: LayerOwner & { readonly settings: Pick<ConversationRow["settings"], "writable"> };
  readonly workspace: WorkspaceRow | undefined;
  readonly role: Role;
  /** The text of further files that it starts with, by their paths. */
  readonly copies?: Readonly<Record<string, string>>;
  /** No agent has had a say in what runs. So the proxy adds the user's tokens, and what is fetched is kept for the project. */
  readonly isUsersOwn?: boolean;
  /** Without one, a host that is not listed is refused. */
  readonly gate?: Gate;
  /** A child's. Whoever calls on the sandbox's socket is that child, whatever it says. A command has no socket. */
  readonly token?: string;
  /** The host is refused with no question and no notice. */
  readonly isUnwanted?: (host: string) => boolean;
  readonly onLifted: (failure: Failure) => void;
}

const lifted = (path: string): Failure => ({
  code: "sandbox.lifted",
  message: `${path} was replaced or removed, which ends the sandbox's protection of it, so the work was stopped. For a moment it was open to the agent: if you did not change it, look at it. Then send a prompt to go on. With --worktree, what you do in your own checkout does not disturb an agent.`,
});

let opened = 0;

/** False if an agent has left something there that cannot be removed. */
function remove(folder: string): boolean {
  try {
    rmSync(folder, { recursive: true, force: true });
    return true;
  } catch {
    return false;
  }
}

/** The name is short, since it is part of a socket's path. A later supervisor clears away what a crash has left under it. */
function freeFolderIn(parent: string): string {
  for (;;) {
    const folder = join(parent, (opened++ % 36 ** 4).toString(36).padStart(4, "0"));
    if (remove(folder)) return folder;
  }
}

/** One sandbox, for a child or a command: its folder, its socket and its proxy. */
export class LiveSandbox {
  readonly #services: SandboxServices;
  readonly #use: SandboxUse;
  readonly #connections = new Set<Socket>();
  readonly #held = new AsyncDisposableStack();
  #confinement!: Confinement;
  #proxy: Promise<Server> | undefined;
  #addedTokens: AddedTokens | undefined;
  #variables: Environment = {};

  readonly endpoint: Endpoint;
  readonly policy: SandboxPolicy;
  /** An agent can start a sandbox of its own inside. */
  nests = false;

  static async open(services: SandboxServices, use: SandboxUse): Promise<LiveSandbox> {
    const sandbox = new LiveSandbox(services, use);
    try {
      await sandbox.#open();
      return sandbox;
    } catch (error) {
      await sandbox[Symbol.asyncDispose]();
      if (error instanceof AgentctlError) throw error;
      throw new AgentctlError(
        "sandbox.unavailable",
        `The sandbox could not be made, so nothing was started: ${messageOf(error)}`,
        { cause: error },
      );
    }
  }

  private constructor(services: SandboxServices, use: SandboxUse) {
    const folder = freeFolderIn(realpathSync.native(services.options.endpoint.folder));
    [this.#services, this.#use, this.endpoint] = [services, use, createEndpoint(folder)];
    this.#held.defer(() => void remove(folder));
    this.policy = use.policy;
  }

  /** What a command gets of this environment. */
  passed(env: Environment): Environment {
    // In the user's checkout, husky would have every install fail, as it cannot write git's config.
    return { ...(!this.#use.workspace && { HUSKY: "0" }), ...closedEnvironment(env, this.policy.env) };
  }

  confine(program: Program): Program {
    return this.#confinement.confine({
      ...program,
      env: { ...this.#variables, ...program.env, ...this.#addedTokens?.variables },
    });
  }

  /** Call once its processes are gone. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#use.gate?.close();
    for (const socket of this.#connections) socket.destroy();
    await this.#held.disposeAsync();
  }

  async #open(): Promise<void> {
    const { options, processes } = this.#services;
    const [{ token, conversation, root, role, isUsersOwn, onLifted }, { folder, socket }] = [this.#use, this.endpoint];
    const env = environmentOutside(this.#use.env, conversation.settings.writable ?? []);
    const { found, files, links } = await homeFilesFor(env, root, this.#use.copies);
    this.#variables = blanksFor(found);
    if (isUsersOwn) await this.#addTokens(found);
    const ownFolder = (token ?? this.#addedTokens) ? [{ path: folder, access: "read", why: "agentctl" } as const] : [];
    const policy = { ...this.policy, paths: overlay(showing(this.policy.paths, links), ownFolder) };
    for (const { path, access, scratch, placeholder } of policy.paths)
      if (placeholder === "folder" && (access === "write" || scratch))
        mkdirSync(path, { recursive: true, mode: 0o700 });
    if (token !== undefined) this.#held.defer(await options.listenFor!(socket, token));
    const [state, { top }] = [stateOf(options), projectAt(root)];
    const layers = layersFor(state, conversation, top, role);
    // At worst, a later conversation fetches it again.
    if (isUsersOwn) this.#held.defer(() => mergeLayer(layers.written, layerOfProject(state, top)).catch(() => {}));
    const order = {
      policy,
      folder,
      files,
      replaced: { ...gitConfigWithoutKeys(top), ...gitConfigWithoutKeys(this.#use.workspace?.path ?? top) },
      layers,
      socket: token === undefined ? undefined : socket,
      serveProxy: (client: Socket) => this.#serveProxy(this.#keep(client)),
      forward: (client: Socket, host: string, port: number) => this.#forward(this.#keep(client), host, port),
      onHolders: (holders: readonly string[]) => this.#held.defer(processes.guardHolders(holders)),
      onLifted: (path: string) => onLifted(lifted(path)),
    };
    const [backend, searchPath] = [await backendFor(process.platform), env.PATH ?? "/usr/bin:/bin"];
    this.nests = (await backend.probe(searchPath)).whyNoNesting === undefined;
    const confinement = (this.#confinement = await backend.open(order, searchPath));
    this.#held.defer(() => confinement.close());
  }

  async #addTokens(found: readonly Found[]): Promise<void> {
    const { env, workspace } = this.#use;
    // A clone may be anyone's, so its files do not get to say where a token goes.
    const heeded = workspace?.clone ? found.map(ofUserAlone) : found;
    const { hosts = [], local = [] } = this.policy.registries ?? {};
    const tokens = tokensOf(heeded, env).filter(({ url }) =>
      [...hosts, ...local].includes(hostAndPortOf(new URL(url))),
    );
    if (tokens.length === 0) return;
    const { addTokens } = await import("../../../../adapters/sandbox/add-tokens.ts");
    const trusted = [...CERTIFICATE_VARIABLES.map((name) => env[name]), ...certificatesIn(found)];
    this.#addedTokens = addTokens(tokens, trusted, join(this.endpoint.folder, "authorities.pem"));
  }

  #keep(socket: Socket): Socket {
    this.#connections.add(socket);
    return socket.on("error", () => socket.destroy()).on("close", () => this.#connections.delete(socket));
  }

  #forward(client: Socket, host: string, port: number): void {
    const { hosts, registries } = this.policy;
    const registry = registries?.local.find((one) => splitHost(one).port === port);
    if (
      registry !== undefined &&
      !hosts.some((one) => splitHost(one).port === port && isLoopback(splitHost(one).host))
    ) {
      const authorizationFor = (path: string) =>
        this.#addedTokens?.authorizationFor(`http://${registry}${path.replace(/^\/?/, "/")}`);
      localRegistryAt(host, port, authorizationFor).emit("connection", client);
      return void client.resume();
    }
    const server = this.#keep(connect({ host, port, allowHalfOpen: true, noDelay: true }));
    server.on("error", () => client.destroy());
    client.on("close", () => server.destroy());
    client.setNoDelay().pipe(server).pipe(client);
  }

  /** The proxy's code is loaded for the first connection, so that a start does not wait for it. */
  #serveProxy(client: Socket): void {
    const { env, gate, isUnwanted } = this.#use;
    this.#proxy ??= import("../../../../adapters/sandbox/proxy.ts").then(({ createProxy }) =>
      createProxy({
        hosts: this.policy.hosts,
        env,
        addedTokens: this.#addedTokens,
        ask: async (host) => gate !== undefined && !isUnwanted?.(host) && gate.ask(host),
        onLocalAddress: (host, addresses) => gate?.refuse(host, localAddressRefusal(host, addresses)),
      }),
    );
    this.#proxy.then(
      (proxy) => {
        if (client.destroyed) return;
        proxy.emit("connection", client);
        client.resume();
      },
      (error: unknown) => {
        this.#services.options.log("The sandbox's proxy did not load", { cause: messageOf(error) });
        client.destroy();
      },
    );
  }
}

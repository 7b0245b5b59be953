import { mkdirSync, realpathSync, rmSync } from "node:fs";
import type { Server } from "node:http";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import type { Program } from "../../../adapters/process/launch.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import type { Confinement } from "../../../adapters/sandbox/backend.ts";
import { backendFor } from "../../../adapters/sandbox/backends.ts";
import { environmentOutside } from "../../../adapters/sandbox/environment.ts";
import { AgentctlError, type Failure, messageOf } from "../../../machines/domain/failure.ts";
import { overlay, type SandboxPolicy } from "../../../machines/domain/sandbox.ts";
import type { LiveJob } from "../actors/job.ts";
import { createEndpoint, type Endpoint } from "../endpoint.ts";
import type { Supervisor } from "../supervisor.ts";
import { localAddressRefusal } from "./explain.ts";
import { HostGate } from "./host-gate.ts";

export interface SandboxUse {
  readonly policy: SandboxPolicy;
  readonly env: Environment;
  /** The job that answers for the sandbox's requests just now. */
  readonly asker: () => LiveJob;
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
  readonly #supervisor: Supervisor;
  readonly #use: SandboxUse;
  readonly #gate: HostGate;
  readonly #connections = new Set<Socket>();
  readonly #closers: (() => unknown)[] = [];
  #confinement!: Confinement;
  #proxy: Promise<Server> | undefined;

  readonly endpoint: Endpoint;
  readonly policy: SandboxPolicy;

  static async open(supervisor: Supervisor, use: SandboxUse): Promise<LiveSandbox> {
    const sandbox = new LiveSandbox(supervisor, use);
    try {
      await sandbox.#open();
      return sandbox;
    } catch (error) {
      await sandbox.close();
      if (error instanceof AgentctlError) throw error;
      throw new AgentctlError(
        "sandbox.unavailable",
        `The sandbox could not be made, so nothing was started: ${messageOf(error)}`,
        { cause: error },
      );
    }
  }

  private constructor(supervisor: Supervisor, use: SandboxUse) {
    const folder = freeFolderIn(realpathSync.native(supervisor.options.endpoint.folder));
    [this.#supervisor, this.#use, this.endpoint] = [supervisor, use, createEndpoint(folder)];
    this.#closers.push(() => remove(folder));
    this.#gate = new HostGate(supervisor, use.asker, use.token === undefined);
    const shown = use.token === undefined ? [] : [{ path: folder, access: "read", why: "agentctl" } as const];
    this.policy = { ...use.policy, paths: overlay(use.policy.paths, shown) };
  }

  confine(program: Program): Program {
    return this.#confinement.confine(program);
  }

  /** Call once its processes are gone. */
  async close(): Promise<void> {
    this.#gate.close();
    for (const socket of this.#connections) socket.destroy();
    for (const closer of this.#closers.splice(0).toReversed()) await closer();
  }

  async #open(): Promise<void> {
    const { options, processes, journal } = this.#supervisor;
    const [{ token, asker, onLifted }, { folder, socket }, { policy }] = [this.#use, this.endpoint, this];
    for (const { path, access, scratch, placeholder } of policy.paths)
      if (placeholder === "folder" && (access === "write" || scratch))
        mkdirSync(path, { recursive: true, mode: 0o700 });
    if (token !== undefined) this.#closers.push(await options.listenFor!(socket, token));
    const order = {
      policy,
      folder,
      socket: token === undefined ? undefined : socket,
      serveProxy: (client: Socket) => this.#serveProxy(this.#keep(client)),
      forward: (client: Socket, host: string, port: number) => this.#forward(this.#keep(client), host, port),
      onHolders: (holders: readonly string[]) => void this.#closers.push(processes.guardHolders(holders)),
      onLifted: (path: string) => onLifted(lifted(path)),
    };
    const { writable = [] } = journal.conversations.get(asker().conversation.id)!.settings;
    const { PATH = "/usr/bin:/bin" } = environmentOutside(asker().tree.env ?? {}, writable);
    const confinement = (this.#confinement = await (await backendFor(process.platform)).open(order, PATH));
    this.#closers.push(() => confinement.close());
  }

  #keep(socket: Socket): Socket {
    this.#connections.add(socket);
    return socket.on("error", () => socket.destroy()).on("close", () => this.#connections.delete(socket));
  }

  #forward(client: Socket, host: string, port: number): void {
    const server = this.#keep(connect({ host, port, allowHalfOpen: true, noDelay: true }));
    server.on("error", () => client.destroy());
    client.on("close", () => server.destroy());
    client.setNoDelay().pipe(server).pipe(client);
  }

  /** The proxy's code is loaded for the first connection, so that a start does not wait for it. */
  #serveProxy(client: Socket): void {
    const { env, asker, isUnwanted } = this.#use;
    this.#proxy ??= import("../../../adapters/sandbox/proxy.ts").then(({ createProxy }) =>
      createProxy({
        hosts: this.policy.hosts,
        env,
        ask: async (host) => !isUnwanted?.(host) && this.#gate.ask(host),
        onLocalAddress: (host, addresses) => this.#gate.refuse(asker(), host, localAddressRefusal(host, addresses)),
      }),
    );
    this.#proxy.then(
      (proxy) => {
        if (client.destroyed) return;
        proxy.emit("connection", client);
        client.resume();
      },
      (error: unknown) => {
        this.#supervisor.options.log("The sandbox's proxy did not load", { cause: messageOf(error) });
        client.destroy();
      },
    );
  }
}

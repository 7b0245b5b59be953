import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import type { Server } from "node:http";
import { dirname, join } from "node:path";
import { z } from "zod";
import { replaceFile } from "../../adapters/files/replace-file.ts";
import type { Environment } from "../../adapters/process/which.ts";
import { Semaphore } from "../../adapters/wire/semaphore.ts";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import { orchestratorOver } from "../api/client.ts";
import type { Credentials } from "../api/credentials.ts";
import type { Served } from "../core/requests/serve.ts";
import { explainMissingInstallation, ownFile } from "../programs.ts";
import type { WebRequest, WebStatus } from "../socket/protocol.ts";
import { bind, DEFAULT_ADDRESS } from "./port.ts";

const Stored = z.object({
  host: z.string(),
  port: z.int(),
  token: z.string().min(32),
  apiOnly: z.boolean(),
  tls: z.object({ cert: z.string(), key: z.string() }).optional(),
  cwd: z.string(),
  configFile: z.string().optional(),
});
type Stored = z.infer<typeof Stored>;

async function createServer(tls: Stored["tls"]): Promise<Server> {
  if (!tls) return (await import("node:http")).createServer();
  try {
    return (await import("node:https")).createServer({ cert: readFileSync(tls.cert), key: readFileSync(tls.key) });
  } catch (error) {
    throw new AgentctlError(
      "web.unavailable",
      `${tls.cert} and ${tls.key} are no certificate and its key in PEM (${messageOf(error)}).`,
    );
  }
}

/** The daemon's HTTP listener. The listener comes back with each daemon, at the same link, until `web stop`. */
export class WebListener {
  readonly #file: string;
  readonly #serve: (credentials: Credentials) => Served;
  #open: { readonly server: Server; settings: Stored } | undefined;
  readonly #queue = new Semaphore(1);
  #closed = false;
  /** For the agents that the listener starts. No environment is stored, so after a restart the first caller's serves. */
  env: Environment | undefined;

  constructor(state: string, serve: (credentials: Credentials) => Served) {
    this.#file = join(state, "web.json");
    this.#serve = serve;
  }

  get listening(): boolean {
    return this.#open !== undefined;
  }

  get status(): WebStatus {
    if (!this.#open) return { running: false, url: null, apiOnly: false };
    const { host, port, apiOnly, tls } = this.#open.settings;
    const name = host === "0.0.0.0" || host === "::" ? "localhost" : host.includes(":") ? `[${host}]` : host;
    return { running: true, url: `http${tls ? "s" : ""}://${name}:${port}`, apiOnly };
  }

  async restore(): Promise<void> {
    if (existsSync(this.#file)) await this.#inTurn(() => this.#listen(this.#stored()));
  }

  start(
    { host, port, apiOnly, tls, cwd }: WebRequest,
    { env, configFile }: Credentials,
  ): Promise<WebStatus & { token: string; reused: boolean }> {
    return this.#inTurn(async () => {
      const before = this.#open?.settings;
      const fresh = { ...DEFAULT_ADDRESS, token: randomBytes(32).toString("base64url"), ...before };
      const wanted = {
        ...fresh,
        host: host ?? fresh.host,
        port: before && port === 0 ? before.port : (port ?? fresh.port),
        apiOnly,
        tls: tls ?? before?.tls,
        cwd,
        configFile,
      };
      const reused =
        before?.host === wanted.host &&
        before.port === wanted.port &&
        before.tls?.cert === wanted.tls?.cert &&
        before.tls?.key === wanted.tls?.key;
      if (before && !reused)
        throw new AgentctlError(
          "web.unavailable",
          `It already listens at ${this.status.url}, and no process was stopped. To change its address or certificate, run \`agentctl web stop\` first.`,
        );
      if (this.#open) this.#open.settings = wanted;
      const settings = reused ? wanted : await this.#listen(wanted);
      this.env = env;
      replaceFile(this.#file, JSON.stringify(settings));
      return { ...this.status, token: wanted.token, reused };
    });
  }

  /** The token is forgotten too. */
  stop(): Promise<{ stopped: boolean }> {
    return this.#inTurn(async () => {
      const stopped = this.listening;
      rmSync(this.#file, { force: true });
      this.#unbind();
      return { stopped };
    });
  }

  /** For the daemon's end. The settings stay for the next daemon. */
  close(): Promise<void> {
    this.#closed = true;
    return this.#inTurn(async () => this.#unbind());
  }

  #unbind(): void {
    this.#open?.server.close().closeAllConnections();
    this.#open = undefined;
  }

  #stored(): Stored {
    try {
      return Stored.parse(JSON.parse(readFileSync(this.#file, "utf8")));
    } catch {
      // A parser's own complaint could quote the token.
      throw new AgentctlError("web.unavailable", `${this.#file} cannot be read. \`agentctl web\` makes it anew.`);
    }
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#queue.pass(work).catch((error: unknown) => Promise.reject(explainMissingInstallation(error)));
  }

  async #listen(settings: Stored): Promise<Stored> {
    if (this.#closed) throw new AgentctlError("daemon.unreachable", "agentctl is shutting down. Try again.");
    const { serveHttp } = await import("../fronts/http/server.ts");
    const open = { settings, server: await createServer(settings.tls) };
    const page = dirname(ownFile("#page"));
    open.server.on("request", (request, response) => {
      const { host, token, apiOnly, cwd, configFile } = open.settings;
      const env = this.env ?? process.env;
      const over = (served: Served) => orchestratorOver(served, { base: served.base ?? cwd, env });
      const guest = (bearer: string) => {
        try {
          return over(this.#serve({ env, configFile, bearer }));
        } catch {
          return undefined;
        }
      };
      serveHttp(
        { host, token, page: apiOnly ? undefined : page, agents: over(this.#serve({ env, configFile })), guest },
        request,
        response,
      );
    });
    open.settings = { ...settings, port: await bind(open.server, settings.host, settings.port) };
    this.#open = open;
    return open.settings;
  }
}

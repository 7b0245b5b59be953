import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import type { Server } from "node:http";
import { dirname, join } from "node:path";
import { z } from "zod";
import type { Environment } from "../../adapters/process/which.ts";
import { AgentctlError } from "../../machines/failure.ts";
import type { Backend } from "../api/backend.ts";
import { orchestratorOver } from "../api/client.ts";
import type { Credentials } from "../core/requests/caller.ts";
import { ownFile } from "../programs.ts";
import type { WebRequest, WebStatus } from "../socket/protocol.ts";
import { bind, DEFAULT_ADDRESS } from "./port.ts";

const Stored = z.object({
  host: z.string(),
  port: z.int(),
  token: z.string().min(32),
  apiOnly: z.boolean(),
  cwd: z.string(),
  configFile: z.string().optional(),
});
type Stored = z.infer<typeof Stored>;

/** The daemon's HTTP listener. It comes back with each daemon, at the same link, until it is stopped. */
export class Web {
  readonly #file: string;
  readonly #serve: (credentials: Credentials) => Backend;
  #open: { readonly server: Server; settings: Stored } | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  /** For the agents that it starts. It is never stored, so after a restart it is the first caller's. */
  env: Environment | undefined;

  constructor(state: string, serve: (credentials: Credentials) => Backend) {
    this.#file = join(state, "web.json");
    this.#serve = serve;
  }

  get listening(): boolean {
    return this.#open !== undefined;
  }

  get status(): WebStatus {
    if (!this.#open) return { running: false, url: null, apiOnly: false };
    const { host, port, apiOnly } = this.#open.settings;
    const name = host === "0.0.0.0" || host === "::" ? "localhost" : host.includes(":") ? `[${host}]` : host;
    return { running: true, url: `http://${name}:${port}`, apiOnly };
  }

  async restore(): Promise<void> {
    if (existsSync(this.#file)) await this.#inTurn(() => this.#listen(this.#stored()));
  }

  start(
    { host, port, apiOnly, cwd }: WebRequest,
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
        cwd,
        configFile,
      };
      const reused = before?.host === wanted.host && before.port === wanted.port;
      if (before && !reused)
        throw new AgentctlError(
          "web.unavailable",
          `It already listens at ${this.status.url}, and no process was stopped. To move it, run \`agentctl web stop\` first.`,
        );
      if (reused) this.#open!.settings = wanted;
      else await this.#listen(wanted);
      this.env = env;
      writeFileSync(`${this.#file}.new`, JSON.stringify(this.#open!.settings), { mode: 0o600 });
      renameSync(`${this.#file}.new`, this.#file);
      return { ...this.status, token: wanted.token, reused };
    });
  }

  /** The token goes with it. */
  stop(): Promise<{ stopped: boolean }> {
    return this.#inTurn(async () => {
      const stopped = this.listening;
      rmSync(this.#file, { force: true });
      this.close();
      return { stopped };
    });
  }

  close(): void {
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
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  async #listen(settings: Stored): Promise<void> {
    const [{ createServer }, { serveHttp }] = await Promise.all([
      import("node:http"),
      import("../fronts/http/server.ts"),
    ]);
    const open = { settings, server: createServer() };
    const page = dirname(ownFile("#page"));
    open.server.on("request", (request, response) => {
      const { host, token, apiOnly, cwd, configFile } = open.settings;
      const env = this.env ?? process.env;
      const agents = orchestratorOver(this.#serve({ env, configFile }), { base: cwd, env });
      serveHttp({ host, token, page: apiOnly ? undefined : page, agents }, request, response);
    });
    open.settings = { ...settings, port: await bind(open.server, settings.host, settings.port) };
    this.#open = open;
  }
}

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { tryLock } from "../../adapters/journal/lock.ts";
import { IN_MEMORY } from "../../adapters/journal/open.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";
import type { Backend } from "../api/backend.ts";
import type { OrchestratorOptions } from "../api/options.ts";
import { checkSettings } from "../core/config/settings-in-code.ts";
import { serve } from "../core/requests/serve.ts";
import { type Home, suitsSocket } from "../home.ts";
import { openCore } from "./open-core.ts";
import { storageOf } from "./storage.ts";

export interface ConfigSources {
  /** The user's config, which need not exist. */
  readonly userConfig?: string;
  /** Replaces the user's, and must exist. */
  readonly configFile?: string;
  readonly settings?: Readonly<Record<string, unknown>>;
}

export interface EmbeddedOptions extends ConfigSources, Pick<OrchestratorOptions, "logger" | "clock"> {
  /** Without one, state is kept in memory. */
  readonly home?: Home;
}

export interface Embedded extends Backend {
  /** Stops an idle conversation's child now, as its idle clock would later. */
  stopChild(conversation: string): Promise<void>;
}

/** A core in this process, with a private socket through which its children delegate. */
export async function embed({
  home,
  userConfig,
  configFile,
  settings = {},
  logger,
  clock,
}: EmbeddedOptions): Promise<Embedded> {
  const inline = checkSettings(settings);
  const storage = home && storageOf(home);
  const unlock = storage && tryLock(storage.lock);
  if (storage && !unlock) {
    throw new AgentctlError(
      "daemon.locked",
      `Another supervisor is using ${home.state}. Reach it with connect(), or choose another home.`,
    );
  }
  const folder = mkdtempSync(join(suitsSocket(join(tmpdir(), "agentctl-XXXXXX")) ? tmpdir() : "/tmp", "agentctl-"));
  const letGo = (): void => {
    rmSync(folder, { recursive: true, force: true });
    unlock?.();
  };
  try {
    const core = await openCore({
      journal: storage?.journal ?? IN_MEMORY,
      folder,
      config: { file: userConfig ?? null, inline },
      state: home?.state,
      clock,
      log: (message, details = {}) => logger?.info(details, message),
      onFault(error) {
        queueMicrotask(() => void close());
        logger?.error({ err: error }, "Stopping after a fault");
      },
    });
    const close = (): Promise<void> => core.close().finally(letGo);
    const { supervisor } = core;
    async function stopChild(id: string): Promise<void> {
      supervisor.conversations.get(id)?.child.actor.send({ type: "release" });
      await supervisor.changes.until([id], () => !supervisor.conversations.has(id));
    }
    return { ...serve(supervisor, { env: process.env, configFile }), close, stopChild };
  } catch (error) {
    letGo();
    throw error;
  }
}

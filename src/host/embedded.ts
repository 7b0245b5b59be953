import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";
import { IN_MEMORY } from "../../adapters/journal/open.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";
import type { Backend } from "../api/backend.ts";
import type { OrchestratorOptions } from "../api/options.ts";
import { validateSettings } from "../core/config/settings-in-code.ts";
import { serve } from "../core/requests/serve.ts";
import { Secrets } from "../core/secrets/secrets.ts";
import { type Home, suitsSocket } from "../home.ts";
import { acquireCore } from "./core.ts";
import { tryAcquireLock } from "./lock.ts";
import { storageOf } from "./storage.ts";
import { trySync } from "./typed-failure.ts";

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

const lockedJournalOf = Effect.fnUntraced(function* (home: Home) {
  const { journal, lock } = yield* trySync(() => storageOf(home));
  if (yield* tryAcquireLock(lock)) return journal;
  const message = `Another supervisor is using ${home.state}. Reach it with connect(), or choose another home.`;
  return yield* Effect.fail(new AgentctlError("daemon.locked", message));
});

const privateFolder = Effect.acquireRelease(
  trySync(() => mkdtempSync(join(suitsSocket(join(tmpdir(), "agentctl-XXXXXX")) ? tmpdir() : "/tmp", "agentctl-"))),
  (folder) => Effect.sync(() => rmSync(folder, { recursive: true, force: true })),
);

const acquireEmbedded = Effect.fnUntraced(function* (options: EmbeddedOptions) {
  const { home, userConfig, configFile, settings = {}, logger, clock } = options;
  const checked = yield* trySync(() => validateSettings(settings));
  // A test's clock does not wait for git.
  const inline = clock ? { ...checked, checkpoints: checked.checkpoints ?? false } : checked;
  const core = yield* acquireCore({
    journal: home ? yield* lockedJournalOf(home) : IN_MEMORY,
    folder: yield* privateFolder,
    config: { file: userConfig ?? null, inline },
    state: home?.state,
    secrets: new Secrets(),
    clock,
    log: (message, details = {}) => logger?.info(details, message),
  });
  yield* core.listen();
  return { ...core, backend: yield* trySync(() => serve(core.supervisor, { env: process.env, configFile })) };
});

/** A core in this process, with a private socket through which its children delegate. */
export async function embed(options: EmbeddedOptions): Promise<Embedded> {
  const scope = Scope.makeUnsafe();
  const { supervisor, fault, backend } = await acquireEmbedded(options).pipe(
    Scope.provide(scope),
    Effect.onError((cause) => Scope.close(scope, Exit.failCause(cause))),
    Effect.runPromise,
  );
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => (closing ??= Effect.runPromise(Scope.close(scope, Exit.void)));
  const closeAfter = (error: AgentctlError): void => {
    // Not inside the step that has failed. The embedder's own call of `close` gets any error.
    queueMicrotask(() => void close().catch(() => {}));
    options.logger?.error({ err: error }, "Stopping after a fault");
  };
  fault.pipe(
    Effect.catch((error) => Effect.sync(() => closeAfter(error))),
    Effect.forkIn(scope, { startImmediately: true }),
    Effect.runSync,
  );

  async function stopChild(id: string): Promise<void> {
    supervisor.conversations.get(id)?.child.actor.send({ type: "release" });
    await supervisor.changes.until([id], () => !supervisor.conversations.has(id));
  }
  return { ...backend, close, stopChild };
}

import type { Socket } from "node:net";
import type { SandboxPolicy } from "../../machines/domain/sandbox.ts";
import type { Program } from "../process/launch.ts";
import type { CacheLayers } from "./cache-layers.ts";

/** What a sandbox is made from. */
export interface SandboxOrder {
  readonly policy: SandboxPolicy;
  /** A private folder, which lasts as long as the sandbox. */
  readonly folder: string;
  /** A socket in that folder which stays within reach. */
  readonly socket: string | undefined;
  /** The text of files that it starts with, where the policy shows none. By their real paths. */
  readonly files: Readonly<Record<string, string>>;
  /** The text that shows in place of that of real files. Only Linux can do that. */
  readonly replaced: Readonly<Record<string, string>>;
  readonly layers: CacheLayers;
  /** Takes each connection to the proxy. */
  readonly serveProxy: (socket: Socket) => void;
  /** Takes each connection to a listed port of this machine. */
  readonly forward: (socket: Socket, host: string, port: number) => void;
  /** Is told of the holders of placeholders before they are made. */
  readonly onHolders: (holders: readonly string[]) => void;
  /** A path that the sandbox protects was replaced from outside, which ends that protection. */
  readonly onLifted: (path: string) => void;
}

export interface Confinement {
  /** Start the result at once. */
  confine(program: Program): Program;
  /** Call once its processes are gone. */
  close(): void;
}

/** What the system's sandbox can do. */
export interface SandboxSupport {
  readonly program: string;
  /** Why no sandbox can start inside this one, if none can. */
  readonly whyNoNesting: string | undefined;
  /** A cache can start with what the user's holds. */
  readonly hasOverlays: boolean;
}

/** One system's way to enforce a policy. */
export interface SandboxBackend {
  /** Resolves with what the system offers, or rejects with `sandbox.unavailable` and the fix. */
  probe(searchPath: string): Promise<SandboxSupport>;
  open(order: SandboxOrder, searchPath: string): Promise<Confinement>;
}

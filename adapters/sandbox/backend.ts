import type { Socket } from "node:net";
import type { SandboxPolicy } from "../../machines/domain/sandbox.ts";
import type { Program } from "../process/launch.ts";

/** What a sandbox is made from. */
export interface SandboxOrder {
  readonly policy: SandboxPolicy;
  /** A private folder, which lasts as long as the sandbox. */
  readonly folder: string;
  /** A socket in that folder which stays within reach. */
  readonly socket: string | undefined;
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

/** One system's way to enforce a policy. */
export interface SandboxBackend {
  /** Resolves with what the system offers, or rejects with `sandbox.unavailable` and the fix. */
  probe(searchPath: string): Promise<string>;
  open(order: SandboxOrder, searchPath: string): Promise<Confinement>;
}

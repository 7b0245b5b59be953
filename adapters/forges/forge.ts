import type { Execute } from "../git/git.ts";
import type { Environment } from "../process/which.ts";

/** The user's checkout, their environment, and what runs their programs there. */
export interface UsersPrograms {
  readonly top: string;
  readonly env: Environment;
  readonly execute: Execute;
}

export interface HostedRepository {
  readonly host: string;
  /** Such as `owner/name`. */
  readonly path: string;
}

/** `source` has the branch, and differs from `target` if it is a fork. */
export interface RequestPlace {
  readonly source: HostedRepository;
  readonly target: HostedRepository;
  readonly branch: string;
}

export interface RequestContent {
  readonly title: string;
  readonly body: string;
  readonly isDraft: boolean;
}

export interface OpenRequest extends RequestContent {
  readonly url: string;
  readonly number: number;
}

/** Runs the forge's program, and resolves with its output. */
export type RunForge = (args: readonly string[], input?: string) => Promise<string>;

/** A host of pull requests, as its own program reaches it. */
export interface Forge {
  readonly program: "gh" | "glab";
  readonly homepage: string;
  /** They keep the program from asking, and its output plain. */
  readonly variables: Environment;
  /** Whether its name or the environment says that the host is one of these. */
  claims(host: string, env: Environment): boolean;
  proveSignIn(run: RunForge, host: string): Promise<unknown>;
  find(run: RunForge, place: RequestPlace): Promise<OpenRequest | undefined>;
  /** Resolves with the URL. */
  create(run: RunForge, place: RequestPlace, base: string, content: RequestContent): Promise<string>;
  update(run: RunForge, place: RequestPlace, open: OpenRequest, content: Omit<RequestContent, "title">): Promise<void>;
}

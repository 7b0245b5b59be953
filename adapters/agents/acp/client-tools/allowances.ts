import { resolve } from "node:path";
import { isRecord } from "../../../wire/message.ts";
import type { PermissionRequest } from "../../adapter.ts";

/** The directory that a command was said to run in. */
function directoryOf({ input }: PermissionRequest, cwd: string): string {
  const named = isRecord(input) ? (input.cwd ?? input.workdir ?? input.directory ?? input.dir_path) : undefined;
  return resolve(cwd, typeof named === "string" ? named : ".");
}

/** What each of its acts is known by. */
function actsOf(request: PermissionRequest, cwd: string): string[] {
  const { kind, command, paths } = request;
  if (kind === "execute") return [JSON.stringify([kind, directoryOf(request, cwd), command])];
  return [...new Set(paths.map((path) => JSON.stringify([kind, resolve(cwd, path)])))];
}

/** Some agents ask for an act, and then have their client do it. One yes serves for both, once, within its turn. */
export class Allowances {
  readonly #cwd: string;
  readonly #acts: string[] = [];

  constructor(cwd: string) {
    this.#cwd = cwd;
  }

  add(allowed: PermissionRequest): void {
    this.#acts.push(...actsOf(allowed, this.#cwd));
  }

  clear(): void {
    this.#acts.length = 0;
  }

  use(request: PermissionRequest): boolean {
    // `link/..` is not where it seems to be.
    if (request.besides || request.paths.some((path) => path !== resolve(path))) return false;
    const index = this.#acts.indexOf(actsOf(request, this.#cwd)[0]!);
    if (index !== -1) this.#acts.splice(index, 1);
    return index !== -1;
  }
}

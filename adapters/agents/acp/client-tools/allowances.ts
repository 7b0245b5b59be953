import { resolve } from "node:path";
import type { PermissionRequest } from "../../adapter.ts";
import { namedDirectory } from "../../tool-input.ts";

/** What each of its acts is known by. */
function actsOf({ kind, command, paths, input }: PermissionRequest, cwd: string): string[] {
  if (kind === "execute") return [JSON.stringify([kind, resolve(cwd, namedDirectory(input) ?? "."), command])];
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

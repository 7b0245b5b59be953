import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";

/** The top of the checkout that a directory lies in. This starts no process, so every request can afford it. */
export function findCheckout(directory: string): string | undefined {
  for (let folder = directory; ; folder = dirname(folder)) {
    const marker = join(folder, ".git");
    if (existsSync(join(marker, "HEAD")) || (existsSync(marker) && statSync(marker).isFile())) return folder;
    if (dirname(folder) === folder) return undefined;
  }
}

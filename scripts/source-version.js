import { createHash } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";

/**
 * The package's version with a digest of the sources under `root`, so that no two builds of different code share one.
 * One commit gives the same on every machine, whatever its line endings, separators and stray files.
 */
export function versionOfSources(root) {
  const files = globSync("{machines,adapters,src}/**/*.{ts,tsx}", { cwd: root }).map((file) =>
    file.replaceAll("\\", "/"),
  );
  const hash = createHash("sha256");
  for (const file of files.sort())
    hash.update(`${file}\0${readFileSync(join(root, file), "utf8").replaceAll("\r\n", "\n")}\0`);
  const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  return `${version}+${hash.digest("hex").slice(0, 10)}`;
}

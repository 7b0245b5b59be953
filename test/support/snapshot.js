import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Empty outside a test run, so a benchmark starts Node as a user does. */
export const NODE_FLAGS = process.env.TEST_NODE_SNAPSHOT ? ["--snapshot-blob", process.env.TEST_NODE_SNAPSHOT] : [];

/**
 * Node's own builds start from a snapshot. conda-forge's has none and compiles its built-in modules at each start, of
 * which the tests make thousands. So it gets the snapshot of an empty program.
 */
export function setup() {
  if (process.config.variables.node_use_node_snapshot) return undefined;
  // Here a sandbox shows it, and the tests' other user may read it.
  const cache = join(import.meta.dirname, "../../node_modules/.cache");
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, "node-snapshot-"));
  chmodSync(folder, 0o755);
  const [empty, blob] = [join(folder, "empty.cjs"), join(folder, "node.blob")];
  writeFileSync(empty, "");
  execFileSync(process.execPath, ["--snapshot-blob", blob, "--build-snapshot", empty], { env: {} });
  process.env.TEST_NODE_SNAPSHOT = blob;
  return () => rmSync(folder, { recursive: true });
}

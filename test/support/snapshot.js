import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Empty outside a test run, so a benchmark starts Node as a user does. */
export const NODE_FLAGS = process.env.TEST_NODE_SNAPSHOT ? ["--snapshot-blob", process.env.TEST_NODE_SNAPSHOT] : [];

/**
 * Node's own builds start from a snapshot. conda-forge's has none and compiles its built-in modules at each start, of
 * which the tests make thousands. So it gets the snapshot of an empty program.
 */
export function setup() {
  if (process.config.variables.node_use_node_snapshot) return undefined;
  const folder = mkdtempSync(join(tmpdir(), "agentctl-snapshot-"));
  const [empty, blob] = [join(folder, "empty.cjs"), join(folder, "node.blob")];
  writeFileSync(empty, "");
  execFileSync(process.execPath, ["--snapshot-blob", blob, "--build-snapshot", empty], { env: {} });
  process.env.TEST_NODE_SNAPSHOT = blob;
  return () => rmSync(folder, { recursive: true });
}

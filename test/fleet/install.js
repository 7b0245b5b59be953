import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/workspace.js";

const PACKAGE = "temporalio-cli=1.7.0";
const PREFIX = join(ROOT, "fixtures/temporal/node_modules/.cli");

export const TEMPORAL = join(PREFIX, "bin/temporal");

/** Gets Temporal's server from conda-forge, once. */
export function setup() {
  if (existsSync(TEMPORAL)) return;
  const conda = ["micromamba", "mamba", "conda"].find((name) => spawnSync(name, ["--version"]).status === 0);
  if (!conda) throw new Error(`This needs ${PACKAGE} from conda-forge. Install micromamba, then try again.`);
  const args = ["create", "-qy", "-p", PREFIX, "--override-channels", "-c", "conda-forge", PACKAGE];
  if (spawnSync(conda, args, { stdio: ["ignore", 2, 2] }).status !== 0) throw new Error(`${conda} failed; see above.`);
}

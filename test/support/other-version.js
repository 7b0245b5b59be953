import { cpSync, globSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { VERSION } from "../../adapters/wire/version.ts";
import { NODE_FLAGS } from "./snapshot.js";
import { ROOT } from "./workspace.js";

export const OTHER = "0.0.1+other";

/** Installs today's programs under another version, in the workspace's folder. Returns how to run its CLI. */
export function installOtherVersion(w) {
  const folder = join(w.folder, "other-version");
  for (const part of ["package.json", "bin", "dist/build.json", "dist/programs", "dist/page", "dist/workflows"])
    cpSync(join(ROOT, part), join(folder, part), { recursive: true, filter: (file) => !file.endsWith(".bytecode") });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  for (const file of globSync(join(folder, "dist/{build.json,programs/**/*.cjs}")))
    writeFileSync(file, readFileSync(file, "utf8").replaceAll(VERSION, OTHER));
  const program = [process.execPath, ...NODE_FLAGS, join(folder, "bin/agentctl.cjs")];
  return { folder, program, run: (...args) => w.start(args, { program }).done };
}

// npm run test:windows -- [WINE WINDOWS_NODE]. Installs the package as Windows would, and runs cases.js against it.

import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { spawnSync } from "cross-spawn";

const [wine, node] = process.argv.slice(2);
const isWindows = process.platform === "win32";
if (!isWindows && node === undefined) {
  console.error("Name a Wine (10 or newer) and a Node for Windows: npm run test:windows -- wine path/to/node.exe");
  process.exit(2);
}

const folder = mkdtempSync(join(tmpdir(), "agentctl-windows-"));
function npm(...args) {
  const { status, stdout } = spawnSync("npm", args, { cwd: folder, encoding: "utf8", stdio: ["ignore", "pipe", 2] });
  if (status !== 0) throw new Error(`npm ${args.join(" ")} failed.`);
  return stdout.trim();
}

try {
  const tarball = npm("pack", "--silent", "--ignore-scripts", join(import.meta.dirname, "../.."));
  npm(
    "install",
    "--prefix",
    ".",
    "--ignore-scripts",
    "--os=win32",
    ...(isWindows ? [] : ["--cpu=x64"]),
    `./${tarball}`,
  );
  const [command, ...args] = isWindows ? [process.execPath] : [wine, resolve(node)];
  // Under Wine, Node cannot write to a terminal or a pipe of Linux's, so the report goes through a file.
  const report = join(folder, "report.txt");
  const output = openSync(report, "w");
  process.exitCode =
    spawnSync(command, [...args, join(import.meta.dirname, "cases.js")], {
      cwd: folder,
      stdio: ["ignore", output, output],
    }).status ?? 1;
  closeSync(output);
  console.log(readFileSync(report, "utf8"));
} finally {
  rmSync(folder, { recursive: true, force: true });
}

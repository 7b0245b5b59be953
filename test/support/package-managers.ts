// Real package managers for a workspace, and packages that they can install with no network.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { which } from "../../adapters/process/which.ts";
import { needsThat } from "./needs.js";
import { shell } from "./repo.ts";
import { launcher, ROOT } from "./workspace.js";

const PINNED = {
  pnpm: ["pnpm", "pnpm/bin/pnpm.mjs"],
  yarn: ["yarn", "yarn/bin/yarn.js"],
  berry: ["yarn", "yarn-berry/bin/yarn.js"],
};

/** Puts a manager on the workspace's PATH. */
export function provide(w, manager) {
  const [name, script] = PINNED[manager] ?? [manager];
  const pinned = script && join(ROOT, "fixtures/package-managers/node_modules", script);
  const program = pinned ?? which(name, process.env, "/");
  const way = pinned ? "`node scripts/ready.cjs --install fixtures/package-managers`" : name;
  needsThat(program && existsSync(program), `needs ${way}`);
  const command = pinned
    ? [process.execPath, pinned]
    : name === "npm"
      ? [process.execPath, realpathSync(program)]
      : [program];
  writeFileSync(join(w.folder, "bin", name), launcher(...command), { mode: 0o700 });
  Object.assign(w.env, {
    npm_config_offline: "true",
    npm_config_update_notifier: "false",
    YARN_ENABLE_TELEMETRY: "0",
    YARN_DISABLE_SELF_UPDATE_CHECK: manager === "yarn" ? "true" : undefined,
    PIP_NO_INDEX: "1",
    UV_OFFLINE: "1",
    UV_PYTHON: "/usr/bin/python3",
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(userInfo().homedir, ".rustup"),
  });
}

/** Runs a line as the workspace's user, and returns what it printed. */
export async function asUser(w, line, cwd = w.cwd) {
  return (await promisify(execFile)("sh", ["-c", line], { cwd, env: w.env })).stdout.trim();
}

/** The scripted agent runs a command in a new worktree, which is checked once. Returns the job, and all that was said. */
export async function checked(w, command, check, ...flags) {
  const args = ["run", "fake", [shell(command)], "--worktree", "--check", check, "--rounds", "1", ...flags];
  const { stderr } = await w.run(...args);
  return { said: stderr, ...(await w.json("wait", "fake-1")).data };
}

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  }
}

/** `tool-VERSION.tgz` in the project. Its program prints the version, and then runs the file that it is given. */
export async function packTool(w, version) {
  const folder = join(w.folder, `tool-${version}`);
  writeFiles(join(folder, "package"), {
    "package.json": { name: "tool", version, bin: { tool: "tool.js" } },
    "tool.js": `#!/usr/bin/env node\nconsole.log("tool ${version}");\nrequire(require("path").resolve(process.argv[2]));\n`,
  });
  await asUser(w, `tar czf '${w.cwd}/tool-${version}.tgz' package`, folder);
}

/** A build backend that needs nothing. Its editable install is a `.pth` that names `src`. */
export const PYTHON_BACKEND = `import os, zipfile
def wheel(folder, name, version, files, metadata=""):
    info, path = f"{name}-{version}.dist-info", f"{name}-{version}-py3-none-any.whl"
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n{metadata}"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\\nGenerator: test\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[f"{info}/RECORD"] = "".join(f"{one},,\\n" for one in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(os.path.join(folder, path), "w") as archive:
        for one, text in files.items():
            archive.writestr(one, text)
    return path
def build_editable(folder, config_settings=None, metadata_directory=None):
    return wheel(folder, "app", "1.0", {"app.pth": os.path.abspath("src") + "\\n"}, "Requires-Dist: tool\\n")
def build_tool(folder, version):
    code = f"def main():\\n    import app\\n    print('tool {version}', app.WORD)\\n"
    entry = "[console_scripts]\\ntool = tool:main\\n"
    wheel(folder, "tool", version, {"tool.py": code, f"tool-{version}.dist-info/entry_points.txt": entry})
`;

/** Where a worktree's check runs. */
export const copyOf = ({ path }) => path.replace("/worktrees/", "/copies/");

// Usage: ready.cjs [--install FOLDER] [COMMAND...]
// Finds Node 24, installs from the lockfile and builds, each only when needed, and then runs the command.
"use strict";

const { spawnSync } = require("child_process");
const { createHash } = require("crypto");
const fs = require("fs");
const path = require("path");
const { MAJOR, REQUIRED, cachedPrefix, findNode } = require("../bin/find-node.cjs");

const root = path.join(__dirname, "..");
const sources = ["machines", "adapters", "src", "package.json", "package-lock.json", "tsdown.config.js"];
const env = { ...process.env };

function run(command, args, options) {
  return spawnSync(command, args, {
    cwd: root,
    env,
    stdio: "inherit",
    shell: process.platform === "win32",
    ...options,
  });
}

// Set-up speaks on stderr: `npm pack` prints the name of its tarball on stdout, and scripts read it.
function step(doing, command, args, cwd = root) {
  console.error(`agentctl: ${doing}`);
  if (run(command, args, { cwd, stdio: ["ignore", 2, 2] }).status !== 0) throw new Error(`${doing} failed; see above.`);
}

function nodeFromConda() {
  const conda = ["micromamba", "mamba", "conda"].find(
    (name) => run(name, ["--version"], { stdio: "ignore" }).status === 0,
  );
  if (!conda) return undefined;
  const args = ["create", "-qy", "-p", cachedPrefix(), "--override-channels", "-c", "conda-forge", `nodejs=${MAJOR}`];
  step(`getting Node ${MAJOR} from conda-forge`, conda, args);
  return findNode();
}

function digest(files, hash = createHash("sha256")) {
  for (const file of files) {
    if (!fs.statSync(file).isDirectory()) hash.update(path.relative(root, file)).update(fs.readFileSync(file));
    else
      digest(
        fs
          .readdirSync(file)
          .sort()
          .map((name) => path.join(file, name)),
        hash,
      );
  }
  return hash;
}

/** Does the work unless `stamp` shows that it was done for these very inputs. */
function unlessFresh(stamp, inputs, work) {
  const wanted = digest(inputs).digest("hex");
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, "utf8") === wanted) return;
  work();
  fs.writeFileSync(stamp, wanted);
}

function install(folder) {
  // Flags undo what an outer npm may have set for itself. No scripts, or `prepare` would bring us back here.
  const args = [
    "ci",
    "--ignore-scripts",
    "--include=dev",
    "--include=optional",
    "--no-global",
    "--no-dry-run",
    "--no-audit",
    "--no-fund",
    "--prefix",
    ".",
  ];
  unlessFresh(path.join(folder, "node_modules", ".installed"), [path.join(folder, "package-lock.json")], () =>
    step(`installing ${path.relative(root, folder) || "dependencies"}`, "npm", args, folder),
  );
}

function main(args) {
  const node = findNode() || nodeFromConda();
  if (!node) throw new Error(`install Node ${REQUIRED} or newer (or micromamba, which can fetch it), then try again.`);
  // Windows spells it `Path`, and a copy of the environment minds that.
  const name =
    Object.keys(env).find((key) => key === "PATH" || (process.platform === "win32" && /^path$/i.test(key))) || "PATH";
  env[name] = [path.join(root, "node_modules", ".bin"), path.dirname(node), env[name]].join(path.delimiter);

  install(root);
  while (args[0] === "--install") install(path.join(root, args.splice(0, 2)[1]));
  const inputs = sources.map((name) => path.join(root, name));
  unlessFresh(path.join(root, "dist", ".built"), inputs, () => step("building", "tsdown", []));
  if (args.length === 0) return 0;

  // Ctrl-C reaches the command too. Stay until it has cleaned up.
  process.on("SIGINT", () => {});
  return run(args[0], args.slice(1)).status ?? 1;
}

try {
  process.exitCode = main(process.argv.slice(2));
} catch (error) {
  console.error(`agentctl: ${error.message}`);
  process.exitCode = 1;
}

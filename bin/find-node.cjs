// Plain CommonJS in old syntax, because this runs on the very Node that is too old for the rest.
"use strict";

const { spawnSync } = require("child_process");
const fs = require("fs");
const os = require("os");
const path = require("path");

/** Before 24.7, Node's SQLite binds no numbered parameter. */
const [MAJOR, MINOR] = [24, 7];
const REQUIRED = MAJOR + "." + MINOR;
const windows = process.platform === "win32";
const executable = windows ? "node.exe" : path.join("bin", "node");

/** Where the set-up script puts the Node that it gets from conda-forge. */
function cachedPrefix() {
  return path.join(process.env.XDG_CACHE_HOME || path.join(os.homedir(), ".cache"), "agentctl", "node" + MAJOR);
}

function isRecent(version) {
  const [major, minor = MINOR] = String(version).replace(/^v/, "").split(".").map(parseFloat);
  return major > MAJOR || (major === MAJOR && minor >= MINOR);
}

function works(node) {
  return fs.existsSync(node) && isRecent(spawnSync(node, ["--version"], { encoding: "utf8", timeout: 10000 }).stdout);
}

/** Each version manager keeps a folder per version: [parent of those folders, path to the prefix inside one]. */
function managers() {
  const env = process.env;
  const home = os.homedir();
  const data = env.XDG_DATA_HOME || path.join(home, ".local", "share");
  const fnm = [
    env.FNM_DIR,
    path.join(data, "fnm"),
    path.join(home, ".fnm"),
    path.join(home, "Library/Application Support/fnm"),
  ];
  return [
    [path.join(env.NVM_DIR || path.join(home, ".nvm"), "versions", "node"), ""],
    [path.join(env.VOLTA_HOME || path.join(home, ".volta"), "tools", "image", "node"), ""],
    [path.join(env.MISE_DATA_DIR || path.join(data, "mise"), "installs", "node"), ""],
    [path.join(env.ASDF_DATA_DIR || path.join(home, ".asdf"), "installs", "nodejs"), ""],
    [path.join(env.NODENV_ROOT || path.join(home, ".nodenv"), "versions"), ""],
    [path.join(env.N_PREFIX || "/usr/local", "n", "versions", "node"), ""],
  ].concat(fnm.filter(Boolean).map((root) => [path.join(root, "node-versions"), "installation"]));
}

function candidates() {
  const found = (process.env.PATH || "")
    .split(path.delimiter)
    .filter((folder) => path.isAbsolute(folder))
    .map((folder) => path.join(folder, path.basename(executable)));
  for (const [parent, inner] of managers()) {
    const versions = fs.existsSync(parent) ? fs.readdirSync(parent).filter(isRecent) : [];
    versions.sort((a, b) => b.localeCompare(a, "en", { numeric: true }));
    for (const version of versions) found.push(path.join(parent, version, inner, executable));
  }
  return found.concat(path.join(cachedPrefix(), executable));
}

/** The path of a recent enough Node on this machine, if there is one. Downloads nothing. */
function findNode() {
  if (isRecent(process.version)) return process.execPath;
  const chosen = process.env.AGENTCTL_NODE;
  if (!chosen) return candidates().find(works);
  if (works(chosen)) return chosen;
  throw new Error(`AGENTCTL_NODE names ${chosen}, which is not Node ${REQUIRED} or newer. Correct it or unset it.`);
}

module.exports = { MAJOR, REQUIRED, cachedPrefix, findNode };

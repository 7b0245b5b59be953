// Projects that others have written, as their users have them. None of their code is in this repository.
import { execFile, execFileSync } from "node:child_process";
import { cpSync, existsSync, globSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { which } from "../../adapters/process/which.ts";
import { ECOSYSTEMS } from "../../adapters/registries/ecosystems.ts";
import { needs, needsThat } from "../support/needs.js";
import { ROOT } from "../support/workspace.js";

const FIXTURES = join(ROOT, "fixtures/projects");
const DOWNLOADS = join(FIXTURES, "node_modules/.debian");
const DEBIAN_CRATES = "/usr/share/cargo/registry";
const KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";

/** Unpacks the authors' own archive from a source package of Debian 12. It is downloaded once, and needs no root. */
async function unpackDebianSource(archive, folder) {
  needs("apt-get", "tar", "xz");
  const run = (program, ...args) => promisify(execFile)(program, args, { cwd: DOWNLOADS });
  if (!existsSync(join(DOWNLOADS, archive))) {
    mkdirSync(join(DOWNLOADS, "lists/partial"), { recursive: true });
    const { stdout } = await run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)");
    const mirror = stdout.split("\n").find((address) => address.endsWith("/debian/"));
    needsThat(mirror !== undefined, "needs a mirror of Debian in apt's sources");
    writeFileSync(join(DOWNLOADS, "sources.list"), `deb-src [signed-by=${KEYRING}] ${mirror} bookworm main\n`);
    const places = {
      "Etc::SourceList": "sources.list",
      "Etc::SourceParts": "none",
      "State::Lists": "lists",
      Cache: ".",
    };
    const options = Object.entries(places).flatMap(([key, name]) => ["-o", `Dir::${key}=${join(DOWNLOADS, name)}`]);
    await run("apt-get", ...options, "update");
    await run("apt-get", ...options, "source", "--download-only", "--tar-only", archive.split("_")[0]);
  }
  await run("tar", "-xf", archive, "--no-same-owner", "--strip-components=1", "-C", folder);
}

/** npm, and what it takes on this machine to reach the public registry past the fake model's proxy. */
function withNpm(w) {
  const { NODE_EXTRA_CA_CERTS } = process.env;
  Object.assign(w.env, NODE_EXTRA_CA_CERTS && { NODE_EXTRA_CA_CERTS }, {
    PATH: w.env.PATH.replace("/usr/bin", `${dirname(process.execPath)}:/usr/bin`),
    NO_PROXY: `${w.env.NO_PROXY},${ECOSYSTEMS[0].publicHosts[0]}`,
  });
  w.plant(".npmrc", "update-notifier=false\n");
}

/**
 * `unpack` gives the user the project and its tools, and `install` is what the user then runs. `failure` and `success`
 * are the words of its own tests, with the bug and without.
 */
export const PROJECTS = {
  minimist: {
    unpack(w) {
      withNpm(w);
      cpSync(join(FIXTURES, "node_modules/minimist"), w.cwd, { recursive: true });
      cpSync(join(FIXTURES, "minimist/package-lock.json"), w.path("package-lock.json"));
      w.write(".gitignore", "node_modules\ncoverage\n.nyc_output\n");
    },
    install: "npm ci --no-audit",
    check: "npm test",
    bug: { file: "index.js", right: "setArg(key, false, arg);", wrong: "setArg(key, true, arg);" },
    failure: /# fail +[1-9]/,
    success: /# pass +153\b/,
  },
  "Rollup's plugins": {
    async unpack(w) {
      withNpm(w);
      symlinkSync(join(FIXTURES, "node_modules/pnpm/bin/pnpm.cjs"), join(w.folder, "bin/pnpm"));
      await unpackDebianSource("node-rollup-plugin-strip_3.0.1+ds.orig.tar.xz", w.cwd);
    },
    install: "pnpm install --frozen-lockfile",
    check: "pnpm -r test",
    bug: {
      file: "packages/strip/src/index.js",
      right: "options.debugger !== false",
      wrong: "options.debugger === false",
    },
    failure: /\d+ tests? failed/,
    success: /30 tests passed/,
  },
  // Its code is under src/, so only the editable install lets its tests import it.
  MarkupSafe: {
    async unpack(w) {
      needs("python3", "pytest-3");
      await unpackDebianSource("markupsafe_2.1.2.orig.tar.gz", w.cwd);
      w.write(".gitignore", ".venv\n__pycache__\n*.egg-info\n*.so\nbuild\n");
    },
    install:
      "python3 -m venv --system-site-packages .venv && .venv/bin/pip install --no-index --no-build-isolation -e .",
    check: ".venv/bin/python -m pytest",
    bug: { file: "src/markupsafe/__init__.py", right: '" ".join(value.split())', wrong: '"".join(value.split())' },
    failure: /\d+ failed, \d+ passed/,
    success: /= \d+ passed/,
  },
  semver: {
    unpack(w) {
      const [source, rustc] = [join(DEBIAN_CRATES, "semver-1.0.14"), which("rustc", process.env, "/")];
      const hasCrates = existsSync(source) && globSync(join(DEBIAN_CRATES, "serde-1*")).length > 0;
      needsThat(hasCrates && rustc, "needs cargo, and Debian 12's librust-semver-dev and librust-serde-dev");
      cpSync(source, w.cwd, { recursive: true });
      w.env.PATH += `:${execFileSync(rustc, ["--print", "sysroot"], { encoding: "utf8" }).trim()}/bin`;
      w.plant(
        ".cargo/config.toml",
        `[source.crates-io]\nreplace-with = "debian"\n[source.debian]\ndirectory = "${DEBIAN_CRATES}"\n`,
      );
    },
    install: "cargo build",
    check: "cargo test",
    bug: { file: "src/eval.rs", right: "return ver.major > cmp.major;", wrong: "return ver.major == cmp.major;" },
    failure: /test result: FAILED/,
    success: /test test_greater_than \.\.\. ok/,
  },
};

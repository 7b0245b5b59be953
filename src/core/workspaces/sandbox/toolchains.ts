// What the programs that a user can run need of the disk.
import { existsSync, globSync, lstatSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { wayTo } from "../../../../adapters/files/links-on-the-way.ts";
import { readBoundedFile } from "../../../../adapters/files/read-file.ts";
import type { Environment } from "../../../../adapters/process/which.ts";
import { covers } from "../../../../machines/domain/sandbox.ts";
import { homeOf } from "./listed-paths.ts";
import type { Bounds } from "./path-rules.ts";
import { words } from "./places.ts";

/** In the home: version managers, what they have installed, and the files that choose a version. */
const VERSION_MANAGERS = words(
  ".nvm .volta .fnm .local/share/fnm .nodenv .bun/bin .deno/bin .nvmrc .node-version",
  ".pyenv .local/share/uv/python .local/share/uv/tools .local/share/pipx/venvs .python-version",
  "miniconda3 miniforge3 anaconda3 .rbenv .rvm .ruby-version .rustup .goenv .jenv .sdkman .jdks .ghcup",
  ".asdf .local/share/mise .tool-versions .nix-profile",
);

/** Each names a folder that holds nothing but a toolchain. */
export const TOOLCHAIN_VARIABLES = words(
  "NVM_DIR VOLTA_HOME FNM_DIR NODENV_ROOT PYENV_ROOT UV_PYTHON_INSTALL_DIR VIRTUAL_ENV CONDA_PREFIX RBENV_ROOT GEM_HOME",
  "RUSTUP_HOME GOROOT GOENV_ROOT JAVA_HOME MAVEN_HOME M2_HOME GRADLE_HOME SDKMAN_DIR ANDROID_HOME DOTNET_ROOT",
  "ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR",
);

/** By one of these, the folder above a `bin` is known to be a toolchain as a whole. */
const SIGNS_OF_A_TOOLCHAIN = words("conda-meta pyvenv.cfg include/node lib/rustlib lib/modules pkg/tool Cellar");
/** Any other may be a project, or hold a program's keys, so only these parts of it show. */
const PARTS_OF_A_PREFIX = words("lib lib64 libexec include");

/** Their links stay among the system's folders, and are too many to follow at each start. */
const SYSTEM_PROGRAMS = /^(\/usr)?\/s?bin$|^\/nix\/store\//;

/** What the programs in a folder load from beside it. A package brings those that are installed with it. */
export function besidePrograms(folder: string, home: string): string[] {
  const [packages] = /^.*?\/node_modules(?=\/|$)/s.exec(folder) ?? [];
  const prefix = dirname(folder);
  if (packages !== undefined) return [packages];
  if (!/^s?bin$/.test(basename(folder)) || prefix === home) return [];
  if (SIGNS_OF_A_TOOLCHAIN.some((sign) => existsSync(join(prefix, sign)))) return [prefix];
  return PARTS_OF_A_PREFIX.map((part) => join(prefix, part));
}

export function linksIn(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
      entry.isSymbolicLink() ? join(folder, entry.name) : [],
    );
  } catch {
    return [];
  }
}

/** The Python that a venv was made from. An agent can write the file that names it, so it must look like one. */
function pythonOf(venv: string): string[] {
  const file = join(venv, "pyvenv.cfg");
  const text = lstatSync(file, { throwIfNoEntry: false })?.isFile() ? readBoundedFile(file).toString() : "";
  const [, folder] = /^home *= *(\/.*\/bin)\s*$/m.exec(text) ?? [];
  return folder !== undefined && globSync("../lib/python3*/os.py", { cwd: folder }).length > 0 ? [folder] : [];
}

/** `projects` are the checkouts whose venvs are to work. */
export function toolchainsOf(env: Environment, { writable }: Bounds, projects: readonly string[] = []): string[] {
  const home = wayTo(homeOf(env))?.real ?? homeOf(env);
  const venvs = [env.VIRTUAL_ENV ?? [], ...projects.flatMap((top) => [join(top, ".venv"), join(top, "venv")])].flat();
  const onPath = [
    ...(env.PATH ?? "").split(":"),
    ...venvs.filter((venv) => existsSync(join(venv, "pyvenv.cfg"))).flatMap(pythonOf),
  ].filter((folder) => folder.startsWith("/"));
  const found = [
    ...VERSION_MANAGERS.map((name) => join(home, name)),
    ...TOOLCHAIN_VARIABLES.flatMap((name) => env[name] ?? []),
    ...["LD_LIBRARY_PATH", "PIP_FIND_LINKS", "UV_FIND_LINKS"].flatMap((name) => env[name]?.split(/[:, ]/) ?? []),
    ...onPath,
  ];
  const realOf = (path: string): string | undefined => {
    const way = wayTo(path);
    const places = way && [way.real, ...way.links.map(([place]) => place)];
    return places?.some((place) => writable.some((folder) => covers(folder, place))) ? undefined : way?.real;
  };
  // A link in a folder of programs may lead to another such folder, as pipx's lead to a venv, and its own to a Python.
  const folders = new Set(onPath.flatMap((folder) => realOf(folder) ?? []));
  for (const folder of folders) {
    if (SYSTEM_PROGRAMS.test(folder)) continue;
    const beside = besidePrograms(folder, home);
    found.push(folder, ...beside);
    for (const link of linksIn(folder)) {
      const real = realOf(link);
      if (real === undefined || beside.some((part) => covers(part, real))) continue;
      found.push(link, ...besidePrograms(dirname(real), home));
      if (existsSync(join(real, "../../pyvenv.cfg"))) folders.add(dirname(real));
    }
  }
  // What lies in the project is for the project's own rules to show or to hide.
  return found.filter((path) => path.startsWith("/") && realOf(path) !== undefined);
}

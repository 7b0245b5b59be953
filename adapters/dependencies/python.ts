import { globSync, readdirSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { parse } from "smol-toml";
import { shellWords } from "../process/shell-words.ts";
import { liesIn } from "../relocation/move.ts";
import { type Ecosystem, needsInstall, type Project, type Recipe } from "./ecosystem.ts";
import { isVenv, kindOf, textIn } from "./project-files.ts";

const WINDOWS = process.platform === "win32";
export const NEW_VENV = ".venv";
export const VENV_PROGRAMS = WINDOWS ? "Scripts" : "bin";
const PYTHON = WINDOWS ? "python" : "python3";
/** It sees what the user's Python has, which may be the test runner. Before 3.13 a venv does not ignore itself. */
const MAKE_VENV = `${PYTHON} -m venv --system-site-packages ${NEW_VENV} && echo ${WINDOWS ? "*" : "'*' "}> ${join(NEW_VENV, ".gitignore")}`;

const REQUIREMENTS = ["", "-dev", "_dev", "-test", "_test"].map((suffix) => `requirements${suffix}.txt`);
const EXTRAS_FOR_TESTS = ["test", "tests", "testing", "dev"];
/** Their managers keep an environment of their own, elsewhere. */
const OTHER_LOCKFILES = ["poetry.lock", "pdm.lock", "Pipfile.lock", "pixi.lock"];

interface Manifest {
  readonly project?: { readonly dependencies?: unknown; readonly "optional-dependencies"?: object };
  readonly "dependency-groups"?: object;
}

const normal = (name: string): string => name.toLowerCase().replace(/[-_.]+/g, "_");

/** The name of the project's venv, from its folder. */
function venvIn(folder: string, { env: { VIRTUAL_ENV }, isUsable }: Project): string | undefined {
  const active = VIRTUAL_ENV && liesIn(folder, VIRTUAL_ENV) ? [relative(folder, VIRTUAL_ENV)] : [];
  const names = kindOf(folder) === "folder" ? [...active, NEW_VENV, ...readdirSync(folder)] : [];
  return names.find((name) => isVenv(join(folder, name)) && isUsable(join(folder, name)));
}

/** Each package's version, by its name. */
function installedIn(venv: string): Map<string, string> {
  const found = globSync("{lib/*,Lib}/site-packages/*.dist-info", { cwd: venv });
  const parts = found.map((path) => basename(path, ".dist-info").split("-"));
  return new Map(parts.map(([name, version]) => [normal(name!), version!]));
}

/** A lock also has packages for other platforms and for extras, so only those that the project always needs must be there. */
function isAsUvLocked(lock: string, installed: ReadonlyMap<string, string>): boolean {
  const packages = lock.split("\n[[package]]\n").slice(1);
  const field = (entry: string, key: string) => new RegExp(`^${key} = "(.*)"`, "m").exec(entry)?.[1];
  const byName = Map.groupBy(packages, (entry) => normal(field(entry, "name") ?? ""));
  const own = packages.filter((entry) => /^source = \{ (editable|virtual) = "\." /m.test(entry));
  const lists = own.flatMap(
    (entry) => entry.split("[package.metadata")[0]!.match(/^(dependencies|dev) = \[$[^]*?^\]/gm) ?? [],
  );
  const always = [...lists.join().matchAll(/\{ name = "([^"]+)"(?!.*marker)/g)].map(([, name]) => normal(name!));
  const isLocked = ([name, version]: [string, string]): boolean =>
    byName.get(name)?.some((entry) => (field(entry, "version") ?? version) === version) ?? true;
  return always.every((name) => installed.has(name)) && [...installed].every(isLocked);
}

function meetsRequirements(text: string, installed: ReadonlyMap<string, string>): boolean {
  const lines = text.matchAll(/^([A-Za-z\d][\w.-]*)(?:\[.*?\])? *(?:== *([\w.+!]+)(?![\w.*]))?(?![\w.-])(?!.*[;:/])/gm);
  const release = (version: string | undefined) => version?.replace(/(\.0)+$/, "");
  return [...lines].every(
    ([, name, version]) =>
      installed.has(normal(name!)) && (!version || release(installed.get(normal(name!))) === release(version)),
  );
}

/** What pip is to install of the project itself, if it is a package. */
function editableOf(folder: string): string[] {
  const manifest = textIn(folder, "pyproject.toml") ?? "";
  if (!/^\[project\]/m.test(manifest) && !kindOf(folder, "setup.py")) return [];
  const all = [manifest, textIn(folder, "setup.py"), textIn(folder, "setup.cfg")].join("\n");
  if (!/dependencies *= *\[\s*["'#]|optional-dependencies|install_requires|extras_require/.test(all)) return [];
  const extras = EXTRAS_FOR_TESTS.filter((name) => new RegExp(`(^|["'])${name}["']? *[=:]`, "m").test(all));
  return ["-e", extras.length > 0 ? `".[${extras.join(",")}]"` : "."];
}

function declaredIn(folder: string): string[] {
  try {
    const { project, "dependency-groups": groups } = parse(textIn(folder, "pyproject.toml") ?? "") as Manifest;
    const lists = [project?.dependencies, ...Object.values({ ...project?.["optional-dependencies"], ...groups })];
    return lists.flat().filter((entry): entry is string => typeof entry === "string" && /^\w/.test(entry));
  } catch {
    // The project's own tools say what is wrong with its manifest.
    return [];
  }
}

/** Those of the checkout's manifest that the origin's does not have, and so neither has its venv. */
function addedRequirements({ folder, origin }: Project): string[] {
  const known = origin === undefined ? undefined : new Set(declaredIn(origin));
  return known ? declaredIn(folder).filter((entry) => !known.has(entry)) : [];
}

function recipeFor(project: Project): Recipe | undefined {
  const { folder, origin } = project;
  const judgeBy = (isCurrent: (installed: Map<string, string>) => boolean) => (place: string) => {
    const venv = venvIn(place, project);
    return venv === undefined ? undefined : isCurrent(installedIn(join(place, venv)));
  };
  const lock = textIn(folder, "uv.lock");
  if (lock !== undefined) {
    const judge = judgeBy((installed) => isAsUvLocked(lock, installed));
    // What the user has added to the venv, such as an extra, stays.
    return needsInstall(project, judge) ? { program: "uv", command: "uv sync --frozen --inexact" } : undefined;
  }
  if (OTHER_LOCKFILES.some((name) => kindOf(folder, name))) return undefined;
  const files = REQUIREMENTS.filter((name) => /^[^#\s]/m.test(textIn(folder, name) ?? ""));
  const requirements = files.map((name) => textIn(folder, name)).join("\n");
  const judge = judgeBy((installed) => meetsRequirements(requirements, installed));
  const added = addedRequirements(project);
  if (!needsInstall(project, judge) && added.length === 0) return undefined;
  const venv = origin === undefined ? undefined : venvIn(origin, project);
  const own = venv === undefined ? editableOf(folder) : added.map((entry) => shellWords([entry]));
  const wanted = [...files.flatMap((name) => ["-r", name]), ...own].join(" ");
  if (wanted === "" || (venv === undefined && project.hasOutsidePython())) return undefined;
  const place = join(venv ?? NEW_VENV, VENV_PROGRAMS, "python");
  const python = WINDOWS ? `"${place}"` : shellWords([place]);
  // A venv of uv's has no pip.
  if (venv !== undefined && /^uv *=/m.test(textIn(join(origin!, venv), "pyvenv.cfg") ?? ""))
    return { program: "uv", command: `uv pip install --python ${python} ${wanted}` };
  const install = `${python} -m pip install --disable-pip-version-check ${wanted}`;
  return { program: PYTHON, command: venv === undefined ? `${MAKE_VENV} && ${install}` : install };
}

export const PYTHON_PROJECTS: Ecosystem = {
  manifests: ["pyproject.toml", "setup.py", ...REQUIREMENTS],
  lockfiles: ["uv.lock", ...OTHER_LOCKFILES],
  isWorkspace: (folder) => /^\[tool\.uv\.workspace\]/m.test(textIn(folder, "pyproject.toml") ?? ""),
  recipeFor,
};

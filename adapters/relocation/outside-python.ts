// A Python outside the checkout cannot be copied, and its editable install would import the user's code.
import { globSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { readBoundedFile } from "../files/read-file.ts";
import { type Environment, which } from "../process/which.ts";
import { expanded } from "./command-line.ts";
import { lead, liesIn, type Move, realPathOf } from "./move.ts";
import { existingPathsIn, mentionsIn } from "./paths-in-text.ts";

const SITE = "{lib/python*,lib/pypy*,Lib,local/lib/python*}/{site,dist}-packages";
const EDITABLE = "{*.pth,_*editable*.py}";
/** The user's own site, and the environments of poetry and pipenv. */
const IN_HOME = [
  `.local/${SITE}`,
  "Library/Python/*/lib/python/site-packages",
  `{.cache/pypoetry,Library/Caches/pypoetry,.local/share}/virtualenvs/*/${SITE}`,
];
/** Beside the folder `shims` of pyenv, asdf or mise. */
const BEHIND_SHIMS = `{versions/*,installs/python/*}/${SITE}`;
/** A module's name and its place, as the finders of setuptools and hatch list them. */
const MAPPED = /['"]([\w.]+)['"][:,] *['"]([^'"\n]+)['"]/g;

export interface EditableInstalls {
  /** The folders of the new checkout that must come first in PYTHONPATH. */
  readonly folders: readonly string[];
  /** The files of the Python in use that lead to an origin whatever PYTHONPATH says. */
  readonly unmovable: readonly string[];
}

function filesIn(prefix: string | undefined, pattern: string): string[] {
  const cwd = prefix && realPathOf(prefix);
  return cwd ? globSync(`${pattern}/${EDITABLE}`, { cwd }).map((path) => join(cwd, path)) : [];
}

function textOf(file: string): string {
  try {
    return readBoundedFile(file).toString().replaceAll("\\\\", "\\");
  } catch {
    return "";
  }
}

function foldersFor(move: Move, file: string): { readonly folders: string[]; readonly isWhole: boolean } {
  const text = textOf(file);
  const twinOf = (path: string): string | undefined => (isAbsolute(path) ? lead(move, path)?.twin : undefined);
  if (file.endsWith(".pth"))
    return { folders: text.split("\n").flatMap((line) => twinOf(line.trim()) ?? []), isWhole: true };
  // Meson's and scikit-build's finders put themselves before the one that reads PYTHONPATH.
  if (/meta_path\.insert\(\s*0/.test(text)) return { folders: [], isWhole: mentionsIn(move, text).length === 0 };
  const roots = [...text.matchAll(MAPPED)].flatMap(([, module, place]) => {
    const twin = twinOf(place!)?.replace(/([\\/]__init__)?\.py$/, "");
    const way = join("/", ...module!.split("."));
    return twin === undefined ? [] : [twin.endsWith(way) ? twin.slice(0, -way.length) : undefined];
  });
  return { folders: roots.filter((root) => root !== undefined), isWhole: !roots.includes(undefined) };
}

/** `env` has been led to the new checkout. `line` is a command line, which may name a Python's program by its path. No Python is run to ask it. */
export function findEditableInstalls(move: Move, env: Environment, line = ""): EditableInstalls {
  const programs = [
    ...[...existingPathsIn(expanded(line, env))]
      .map(({ path }) => path)
      .filter((path) => basename(dirname(path)) === "bin" && !lead(move, path)),
    ...["python", "python3"].flatMap((name) => which(name, env, "/") ?? []),
  ];
  const isOutside = (file: string): boolean => !liesIn(move.to, file);
  const prefixes = new Set([env.VIRTUAL_ENV, env.CONDA_PREFIX, ...programs.map((one) => dirname(dirname(one)))]);
  const inUse = [...prefixes].flatMap((prefix) => filesIn(prefix, SITE));
  const others = [
    ...[...prefixes].flatMap((prefix) => (realPathOf(`${prefix}/shims`) ? filesIn(prefix, BEHIND_SHIMS) : [])),
    ...IN_HOME.flatMap((pattern) => filesIn(move.home, pattern)),
    ...filesIn(env.PYTHONUSERBASE, SITE),
  ];
  const found = [...new Set([...inUse, ...others])]
    .filter(isOutside)
    .map((file) => ({ file, ...foldersFor(move, file) }));
  return {
    folders: [...new Set(found.flatMap(({ folders }) => folders))],
    unmovable: found.filter(({ file, isWhole }) => !isWhole && inUse.includes(file)).map(({ file }) => file),
  };
}

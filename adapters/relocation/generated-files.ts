// The files in which package managers write down where a checkout is, and how each is led to another.
import { join, relative, resolve, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { shellWords } from "../process/shell-words.ts";
import { lead, liesIn, type Move } from "./move.ts";
import { isOnlyInOrigin, leadText } from "./paths-in-text.ts";

/** `folder` is the file's, from the top of the checkout. */
type Rewrite = (move: Move, text: string, folder: string) => string;

/** Older kernels cut a longer first line short. */
const LONGEST_SHEBANG = 127;

const plain: Rewrite = (move, text) => leadText(move, text);

const script: Rewrite = (move, text) => {
  const led = leadText(move, text);
  const [line, python, options] = /^#!(\/.*\/(?:python|pypy)[\d.]*)( -.*)?$/m.exec(led) ?? [];
  if (led === text || !line || !led.startsWith(line)) return led;
  if (line.length <= LONGEST_SHEBANG && !/\s/.test(python!)) return led;
  // The shell runs the second line, which Python reads as the start of a string.
  return `#!/bin/sh\n'''exec' ${shellWords([python!])}${options ?? ""} "$0" "$@"\n' '''${led.slice(line.length)}`;
};

const activation: Rewrite = (move, text) =>
  leadText(move, text, ({ index, start }) => (/["']/.test(text[index - 1] ?? "") ? start : shellWords([start])));

const fileUrls: Rewrite = (move, text) =>
  text.replace(/file:\/\/\/[^"]+/g, (url) => {
    const twin = lead(move, fileURLToPath(url))?.twin;
    return twin === undefined ? url : pathToFileURL(twin).href;
  });

/** An interpreter is no part of the project, even if it lies in the checkout. */
const venvConfig: Rewrite = (move, text) =>
  text.replace(/^(\S+) *=.*/gm, (line, key) =>
    leadText(move, line, (mention) => (key !== "command" && isOnlyInOrigin(mention) ? undefined : mention.start)),
  );

/** Yarn names its cache by a relative path. In a `__virtual__` one, a number stands for so many times `..`. */
const plugAndPlay: Rewrite = (move, text, folder) =>
  text.replace(/("packageLocation": *")([^"]+)\/"/g, (entry, key: string, location: string) => {
    const [, virtual, above = ".", ups = "0", way = location] =
      /^((.*)\/(?:__virtual__|\$\$virtual)\/[^/]+)\/(\d+)\/(.*)/.exec(location) ?? [];
    const origin = move.origins[0]!;
    const place = resolve(origin, folder, above, "../".repeat(Number(ups)), way);
    if (liesIn(origin, place)) return entry;
    const parts = relative(join(move.to, folder, above), place).split(sep);
    const down = parts.filter((part) => part !== "..");
    return `${key}${(virtual ? [virtual, parts.length - down.length, ...down] : parts).join("/")}/"`;
  });

const REWRITES: readonly (readonly [RegExp, Rewrite])[] = [
  [/(^|\/)node_modules\/(\.bin\/[^/]+|\.modules\.yaml|\.pnpm-workspace-state[^/]*|\.package-map\.json)$/, plain],
  [/(^|\/)\.pnp\.(cjs|js|data\.json)$/, plugAndPlay],
  [/\/site-packages\/([^/]+\.(pth|egg-link)|_[^/]*editable[^/]*\.py)$/, plain],
  [/\.dist-info\/direct_url\.json$/, fileUrls],
  [/(^|\/)pyvenv\.cfg$/, venvConfig],
];
const VENV_SCRIPT = /^(.*)\/(?:bin|Scripts)\/(activate)?[^/]*$/;

/** `venvs` are the folders that have a `pyvenv.cfg`. */
export function rewriteOf(path: string, venvs: ReadonlySet<string>): Rewrite | undefined {
  const [, venv, activates] = (venvs.size > 0 && VENV_SCRIPT.exec(path)) || [];
  if (venv !== undefined && venvs.has(venv)) return activates ? activation : script;
  return REWRITES.find(([pattern]) => pattern.test(path))?.[1];
}

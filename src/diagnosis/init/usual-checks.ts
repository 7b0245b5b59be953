// The command that runs a project's tests, as far as its files tell.
import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { readText } from "../../../adapters/files/jsonc.ts";

/** A file that is there, or one whose text matches. */
type Sign = string | readonly [file: string, text: RegExp];

interface Kind {
  /** Any of these in a folder makes it a project of this kind. */
  readonly signs: readonly Sign[];
  /** The first whose sign is in that folder, or else in the nearest above it, as at the top of a workspace. */
  readonly variants?: readonly (readonly [Sign, command: string])[];
  readonly command: string;
}

const TEST_TARGET = /^test[ \t]*:(?!=)/m;

/** In the order in which they are tried. */
const KINDS: readonly Kind[] = [
  {
    // `npm init` writes a script that only fails.
    signs: [
      [
        "package.json",
        /"scripts"\s*:\s*\{(?:\s*"[^"]*"\s*:\s*"(?:[^"\\]|\\.)*"\s*,)*\s*"test"\s*:\s*"(?!"|echo \\"Error: no test)/,
      ],
    ],
    variants: [
      [["package.json", /"packageManager"\s*:\s*"npm@/], "npm test"],
      [["package.json", /"packageManager"\s*:\s*"pnpm@/], "pnpm test"],
      [["package.json", /"packageManager"\s*:\s*"yarn@/], "yarn test"],
      ["pnpm-lock.yaml", "pnpm test"],
      ["pnpm-workspace.yaml", "pnpm test"],
      ["yarn.lock", "yarn test"],
      ["bun.lock", "bun run test"],
      ["package-lock.json", "npm test"],
    ],
    command: "npm test",
  },
  { signs: [["pnpm-workspace.yaml", /^packages\s*:/m]], command: "pnpm -r test" },
  {
    signs: [
      "pytest.ini",
      "conftest.py",
      "setup.py",
      "tox.ini",
      ["pyproject.toml", /^\[(?:project|tool\.(?:pytest|poetry))\b/m],
    ],
    variants: [
      ["uv.lock", "uv run pytest"],
      [".venv/pyvenv.cfg", "FOLDER.venv/bin/python -m pytest"],
      ["venv/pyvenv.cfg", "FOLDERvenv/bin/python -m pytest"],
    ],
    command: "python3 -m pytest",
  },
  { signs: [["Cargo.toml", /^\[workspace\]/m]], command: "cargo test --workspace" },
  { signs: ["Cargo.toml"], command: "cargo test" },
  { signs: ["go.mod"], command: "go test ./..." },
  { signs: ["GNUmakefile", "makefile", "Makefile"].map((file) => [file, TEST_TARGET]), command: "make test" },
];

function shows(folder: string, sign: Sign): boolean {
  if (typeof sign === "string") return existsSync(join(folder, sign));
  const file = join(folder, sign[0]);
  return statSync(file, { throwIfNoEntry: false })?.isFile() === true && sign[1].test(readText(file));
}

/** From the folder up to the top of its checkout. */
export const foldersUp = (folder: string, top: string): string[] =>
  folder === top || dirname(folder) === folder ? [folder] : [folder, ...foldersUp(dirname(folder), top)];

/** To be run in that folder. */
export function usualCheckIn(folder: string, top: string): string | undefined {
  const kind = KINDS.find(({ signs }) => signs.some((sign) => shows(folder, sign)));
  for (const [levels, above] of foldersUp(folder, top).entries()) {
    const variant = kind?.variants?.find(([sign]) => shows(above, sign));
    if (variant) return variant[1].replace("FOLDER", "../".repeat(levels));
  }
  return kind?.command;
}

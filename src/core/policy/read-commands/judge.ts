import { existsSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import type { Word } from "unbash";
import { which } from "../../../../adapters/process/which.ts";
import { isInside } from "../paths.ts";
import { hasGlob, type SimpleCommand } from "../script.ts";
import { readingOf } from "./arguments.ts";
import { pathsIn } from "./expand.ts";
import { BUILT_IN, SYSTEM_FOLDERS } from "./table.ts";

export interface Place {
  /** Each directory in which the command may run. An earlier `cd` may or may not have held. */
  readonly directories: readonly string[];
  readonly roots: readonly string[];
  /** The agent's PATH. */
  readonly searchPath: string;
}

export interface Read {
  /** The real paths that it names, which all lie inside the roots. */
  readonly paths: readonly string[];
  readonly deep?: boolean;
}

function isTheSystems({ value: program }: Word, { searchPath, roots }: Place): boolean {
  if (BUILT_IN.includes(program)) return true;
  // A relative entry of the PATH finds a program in the project.
  const file = program.includes("/")
    ? program
    : searchPath.split(delimiter).every((folder) => isAbsolute(folder))
      ? which(program, { PATH: searchPath }, "/")
      : undefined;
  return file !== undefined && SYSTEM_FOLDERS.includes(dirname(file)) && !isInside(roots, file);
}

function pathsInside(words: readonly Word[], { directories, roots }: Place): string[] | undefined {
  const found = directories.flatMap((directory) => words.map((word) => pathsIn(word, directory)));
  const paths = found.flatMap((some) => some ?? []);
  return found.includes(undefined) || !paths.every((path) => isInside(roots, path)) ? undefined : paths;
}

/** Plain files can be laid out as a repository, whose config would have git run any program. */
function looksLikeBareRepository(directory: string): boolean {
  if (existsSync(join(directory, ".git"))) return false;
  const above = dirname(directory);
  return existsSync(join(directory, "HEAD")) || (above !== directory && looksLikeBareRepository(above));
}

/** Where a `cd` or git's `-C` leads, if that is inside. `..` is refused, since the shell takes it back through a link. */
export function destinationsOf(target: Word | undefined, place: Place): string[] | undefined {
  const plain = target && !hasGlob(target) && !/^[-+]|^$|(^|\/)\.\.(\/|$)/.test(target.value);
  return plain ? pathsInside([target], place) : undefined;
}

function readByGit(args: readonly Word[], place: Place): Read | undefined {
  const [first, ...rest] = args;
  if (first?.value === "--no-pager") return readByGit(rest, place);
  if (first?.value === "-C") {
    const directories = destinationsOf(rest[0], place);
    return directories && readByGit(rest.slice(1), { ...place, directories });
  }
  return place.directories.some(looksLikeBareRepository) ? undefined : readBy(`git ${first?.value}`, rest, place);
}

function readBy(name: string, args: readonly Word[], place: Place): Read | undefined {
  const reading = readingOf(name, args);
  const paths = reading && pathsInside(reading.paths, place);
  return paths && { paths, deep: reading.deep };
}

/** What the command reads, if every argument is understood, and it does no more than read inside the roots. */
export function readOnly([program, ...args]: SimpleCommand, place: Place): Read | undefined {
  const { directories, roots } = place;
  if (!directories.every((directory) => isInside(roots, directory))) return undefined;
  if (hasGlob(program) || /\s/.test(program.value) || !isTheSystems(program, place)) return undefined;
  if (program.value === "cd") return args.length === 1 && destinationsOf(args[0], place) ? { paths: [] } : undefined;
  const name = basename(program.value);
  return name === "git" ? readByGit(args, place) : readBy(name, args, place);
}

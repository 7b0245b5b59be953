import { realpathSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { FormatName } from "../cli/format.ts";
import { PRESETS } from "./index.ts";
import type { Preset } from "./preset.ts";

/** Programs that run another on this machine, with the environment that they were given. */
const LAUNCHERS = ["npx", "bunx", "pnpx", "npm", "pnpm", "yarn", "node", "bun", "env"];

const programName = (word: string): string => word.replace(/^.*[\\/]/, "").replace(/\.(cmd|exe|ps1)$/i, "");

function withTarget(word: string): string[] {
  try {
    return isAbsolute(word) ? [word, realpathSync.native(word)] : [word];
  } catch {
    return [word];
  }
}

/** Whether the word is the preset's program, its package with any version, or a file in that package. */
function names({ command, fallbackCommand, npmPackage }: Preset, word: string): boolean {
  const path = word.replaceAll("\\", "/");
  return (
    [command, fallbackCommand].includes(programName(path)) ||
    (npmPackage !== undefined &&
      (path.replace(/(?<=.)@[^/]*$/, "") === npmPackage || path.includes(`/node_modules/${npmPackage}/`)))
  );
}

export interface Recognised {
  readonly name: string;
  /** The command is the program itself, so the preset's arguments would reach it. */
  readonly direct: boolean;
}

/** The preset whose program a command line runs, if it is spoken to in that preset's way. */
export function recognise(
  [command = "", ...args]: readonly string[],
  protocol: string,
  format: FormatName | undefined,
): Recognised | undefined {
  const direct = !LAUNCHERS.includes(programName(command));
  const words = (direct ? [command] : args).flatMap(withTarget);
  const found = Object.entries(PRESETS).find(
    ([, preset]) =>
      preset.protocol === protocol && preset.format === format && words.some((word) => names(preset, word)),
  );
  return found && { name: found[0], direct };
}

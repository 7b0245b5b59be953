// Finds and reads the roles that the user keeps for Claude Code and for Codex.
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { claudeRoles } from "../../../adapters/agents/roles/claude-role.ts";
import { codexRoles } from "../../../adapters/agents/roles/codex-role.ts";
import type { RoleFormat, VendorRole } from "../../../adapters/agents/roles/vendor-role.ts";
import { foldersUpFrom } from "../../../adapters/files/folders-up.ts";
import { readText } from "../../../adapters/files/jsonc.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import { expandPath } from "../../home.ts";

const FORMATS = [claudeRoles, codexRoles];
/** In a stranger's project, a link could lead to the whole disk. */
const MAX_ENTRIES = 2000;

export interface RoleFile {
  readonly file: string;
  readonly preset: string;
  readonly text: string;
  /** Or else why the file cannot be read. */
  readonly role: VendorRole | string;
}

function filesUnder(top: string, extension: string): string[] {
  const [files, folders, seen] = [[] as string[], [top], new Set<string>()];
  let left = MAX_ENTRIES;
  for (const folder of folders) {
    try {
      if (seen.size === seen.add(realpathSync.native(folder)).size) continue;
      for (const name of readdirSync(folder).sort()) {
        if (left-- <= 0) return files;
        const path = join(folder, name);
        if (name.endsWith(extension)) files.push(path);
        else if (!name.startsWith(".") && existsSync(path) && statSync(path).isDirectory()) folders.push(path);
      }
    } catch {
      // A sandbox at work holds the name `.claude` with a file.
    }
  }
  return files;
}

const remembered = new Map<string, { readonly text: string; readonly role: VendorRole | undefined }>();

function readRoleFile(file: string, format: RoleFormat): RoleFile[] {
  let text = "";
  try {
    text = readText(file);
    if (remembered.size > MAX_ENTRIES) remembered.clear();
    // A role of Codex may have its name from another file.
    if (format === codexRoles || remembered.get(file)?.text !== text)
      remembered.set(file, { text, role: format.read(text, file) });
    const role = remembered.get(file)?.role;
    return role ? [{ file, preset: format.preset, text, role }] : [];
  } catch (error) {
    return [{ file, preset: format.preset, text, role: messageOf(error) }];
  }
}

function roleFilesIn(folder: string, format: RoleFormat): RoleFile[] {
  const top = join(folder, "agents");
  return existsSync(top) ? filesUnder(top, format.extension).flatMap((file) => readRoleFile(file, format)) : [];
}

const homeOf = ({ homeVariable, folder }: RoleFormat): string => expandPath(process.env[homeVariable] || `~/${folder}`);

export const roleFilesOfHome = (): RoleFile[] => FORMATS.flatMap((format) => roleFilesIn(homeOf(format), format));

/** From the directory up to the top of its repository, and the nearest first. */
export function roleFilesOfProject(root: string): RoleFile[] {
  const above = foldersUpFrom(root);
  const top = above.findIndex((folder) => existsSync(join(folder, ".git")));
  return above
    .slice(0, top < 0 ? undefined : top + 1)
    .flatMap((folder) =>
      FORMATS.filter((format) => join(folder, format.folder) !== homeOf(format)).flatMap((format) =>
        roleFilesIn(join(folder, format.folder), format),
      ),
    );
}

import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Trust } from "../../api/records.ts";
import { changeTrust, findProject, pinOfText, PROJECT_FILE, readPins, writePins } from "./project.ts";
import { roleFilesOfProject } from "./role-files.ts";
import { nameOfRole } from "./vendor-roles.ts";

/** The project's config and its roles. Each file has a pin of its own, so an edit of one leaves the others trusted. */
export function changeTrustWithRoles(userConfig: string, cwd: string, change: "show" | "pin" | "revoke"): Trust {
  const root = existsSync(cwd) ? realpathSync.native(cwd) : cwd;
  const files = roleFilesOfProject(root).filter(({ role }) => typeof role !== "string");
  if (files.length === 0) return changeTrust(userConfig, cwd, change);
  const ofConfig = findProject(userConfig, root) && changeTrust(userConfig, cwd, change);
  if (change !== "show")
    writePins(
      userConfig,
      Object.fromEntries(files.map(({ file, text }) => [file, change === "pin" ? pinOfText(text) : undefined])),
    );
  const pins = readPins(userConfig);
  const roles = files.map((one) => {
    const { file, text } = one;
    return { name: nameOfRole(one), file, text, trusted: pins[file] === pinOfText(text) };
  });
  const trusted = roles.every((role) => role.trusted);
  return { ...(ofConfig ?? { file: join(root, PROJECT_FILE), sha256: "", trusted, adds: [], text: "" }), roles };
}

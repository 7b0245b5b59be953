// Makes agents of the roles that the user keeps for Claude Code and for Codex.
import { basename, extname } from "node:path";
import { PRESETS } from "../../../adapters/agents/presets/index.ts";
import type { VendorRole } from "../../../adapters/agents/roles/vendor-role.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import type { AgentEntry } from "./agent-entry.ts";
import { validateConfig } from "./file.ts";
import { pinOfText, type Project, readPins } from "./project.ts";
import { type RoleFile, roleFilesOfHome, roleFilesOfProject } from "./role-files.ts";
import { flatRole } from "./roles.ts";

type Entries = Readonly<Record<string, AgentEntry>>;

/** Every agent that can delegate is told all of them. */
const MAX_USE_FOR = 200;

export interface VendorRoles {
  readonly entries: Entries;
  /** By name, why a role is no agent. */
  readonly refused: ReadonlyMap<string, string>;
  readonly notices: readonly string[];
}

export const NO_VENDOR_ROLES: VendorRoles = { entries: {}, refused: new Map(), notices: [] };

/** A vendor takes names such as "Code Reviewer". */
export function nameOfRole({ file, role }: RoleFile): string {
  const asName = (text: string): string => text.replace(/[^\w.-]+/g, "-").replace(/^[^a-z]+|-+$/gi, "");
  return (typeof role !== "string" && asName(role.name)) || asName(basename(file, extname(file)));
}

function useFor(description = ""): string | undefined {
  const line = (description.split(/(?:Examples?:)?(?:\s|\\n)*<example>/)[0] ?? "").replace(/(\s|\\n)+/g, " ").trim();
  return line.length > MAX_USE_FOR ? `${line.slice(0, MAX_USE_FOR).replace(/ \S*$/, "")}…` : line || undefined;
}

/** Throws what is wrong with the role, so that the config as a whole stays good. */
function entryOf(name: string, { file, preset }: RoleFile, role: VendorRole, configured: Entries): AgentEntry {
  const { prompt: systemPrompt, model, effort, mcpServers = {}, settings } = role;
  const servers = Object.entries(mcpServers).filter(([server]) => server !== "agentctl");
  const given = {
    extends: preset,
    systemPrompt,
    model,
    effort,
    useFor: useFor(role.description),
    approve: role.onlyReads ? "reads" : undefined,
    mcpServers: servers.length > 0 ? Object.fromEntries(servers) : undefined,
  };
  const checked = validateConfig({ agents: { [name]: given } }, () => file).agents?.[name];
  const entry = { ...checked, roleFile: file, roleSettings: settings };
  const keys = Object.keys(settings);
  if (flatRole({ ...configured, [name]: entry }, name, file).preset !== preset && keys.length > 0)
    throw new Error(`your entry "${preset}" is not ${PRESETS[preset]?.command}, so ${keys.join(", ")} would not hold`);
  return entry;
}

const leftOut = ({ file }: RoleFile, cause: string): string =>
  `The role in ${file} is left out: ${cause.replace(`${file}: `, "").replace(/\.$/, "")}.`;

/** Anyone who can commit can add a role. So the trust in a project's config covers only those that can gain nothing. */
function splitByTrust(userConfig: string, root: string, project: Project | undefined, ofHome: readonly RoleFile[]) {
  const files = roleFilesOfProject(root);
  const pins = files.length > 0 ? readPins(userConfig) : {};
  const usersNames = new Set(ofHome.map(nameOfRole));
  const gainsNothing = (one: RoleFile): boolean =>
    typeof one.role === "string" || !(one.role.reachesOut || usersNames.has(nameOfRole(one)));
  return Object.groupBy(files, (one) =>
    pins[one.file] === pinOfText(one.text) || (project?.trust === "trusted" && gainsNothing(one))
      ? "trusted"
      : "untrusted",
  );
}

/** A preset or an entry keeps its name, and otherwise the nearest role has it. Another vendor's, or a displaced one, is `NAME.PRESET`. */
export function loadVendorRoles(
  userConfig: string,
  root: string,
  project: Project | undefined,
  configured: Entries,
): VendorRoles {
  const ofHome = roleFilesOfHome();
  const { trusted = [], untrusted = [] } = splitByTrust(userConfig, root, project, ofHome);
  const [entries, refused, notices] = [new Map<string, AgentEntry>(), new Map<string, string>(), [] as string[]];
  const isTaken = (name: string): boolean =>
    name === "demo" || entries.has(name) || Object.hasOwn(PRESETS, name) || Object.hasOwn(configured, name);
  for (const one of [...trusted, ...ofHome]) {
    const own = nameOfRole(one);
    const name = [own, `${own}.${one.preset}`].find((each) => !isTaken(each));
    try {
      if (typeof one.role === "string") throw new Error(one.role);
      if (name !== undefined && entries.get(own)?.extends !== one.preset)
        entries.set(name, entryOf(name, one, one.role, configured));
    } catch (error) {
      const notice = leftOut(one, messageOf(error));
      notices.push(notice);
      refused.set(own, notice);
    }
  }
  for (const one of untrusted)
    refused.set(
      nameOfRole(one),
      typeof one.role === "string"
        ? leftOut(one, one.role)
        : `The role in ${one.file} is not trusted as it is now. Read it with \`agentctl trust --dry-run\`, and allow it with \`agentctl trust\`.`,
    );
  return { entries: Object.fromEntries(entries), refused, notices };
}

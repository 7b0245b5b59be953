// The registries that a project's settings name.
import { isLoopback, type Registries } from "../../machines/domain/sandbox.ts";
import type { Environment } from "../process/which.ts";
import { isRecord } from "../wire/message.ts";
import { type Found, ofUserAlone, type SettingsFile } from "./find-settings.ts";

const NAMES_A_REGISTRY = /registr|index|source|mirror|find-links|^-i$|GOPROXY|GOSUMDB/i;
/** In a pyproject.toml, these hold links for people, and repositories of single packages. */
const NAMES_NO_REGISTRY = /^project$|^git$|^(metadata|urls)$/;
export const VARIABLE = /\$\{(\w+)\??(?::?-([^}]*))?\}/g;

/** Anyone who can commit can write a project's file, and would so choose which key is sent where. */
const isForPackages = (name: string): boolean =>
  /npm|node_auth|yarn|registry|index|pypi|packages|artifact|nexus/i.test(name);

/** Fills in `${NAME}`, as package managers do. */
export function filled(text: string, { ofUser }: Pick<SettingsFile, "ofUser">, env: Environment, host = ""): string {
  const mayFill = (name: string): boolean =>
    ofUser !== undefined || isForPackages(name) || (host === "npm.pkg.github.com" && /^(GH|GITHUB)_/.test(name));
  return text.replace(VARIABLE, (_, name: string, fallback = "") => (mayFill(name) && env[name]) || String(fallback));
}

export const NAMES_A_TOKEN = /token|auth|pass|secret|key|_pat$/i;

/** In an address, a token is filled in only before the `@`, since the rest shows in the sandbox. */
export function filledAddress(text: string, file: Pick<SettingsFile, "ofUser">, env: Environment): string {
  const harmless = Object.fromEntries(Object.entries(env).filter(([name]) => !NAMES_A_TOKEN.test(name)));
  const withUser = text.replace(/(?<=:\/\/)[^\s/]*(?=@)/g, (user) =>
    user.replace(VARIABLE, (variable) => encodeURIComponent(filled(variable, file, env))),
  );
  return filled(withUser, file, harmless);
}

function textsIn(value: unknown, isNamed: boolean): string[] {
  if (typeof value === "string") return isNamed ? [value] : [];
  if (Array.isArray(value)) return value.flatMap((item) => textsIn(item, isNamed));
  return Object.entries(isRecord(value) ? value : {}).flatMap(([name, inner]) =>
    NAMES_NO_REGISTRY.test(name) ? [] : textsIn(inner, isNamed || NAMES_A_REGISTRY.test(name)),
  );
}

/** With the user and the password, where the settings have them. */
export function registriesIn({ ecosystem, files }: Found, env: Environment): URL[] {
  const texts = [
    ...files.flatMap((file) => textsIn(file.settings, false).map((text) => filledAddress(text, file, env))),
    ...Object.entries(env).flatMap(([name, value]) => (value && ecosystem.variables?.test(name) ? value : [])),
  ];
  return texts.flatMap((text) => text.match(/https?:\/\/[^\s,|<>"']+/g) ?? []).flatMap((url) => URL.parse(url) ?? []);
}

export const hostAndPortOf = ({ hostname, port, protocol }: URL): string =>
  `${hostname}:${port || (protocol === "http:" ? 80 : 443)}`;

/** A star would stand for other hosts, and a link-local address may be a cloud's service for keys. */
const NO_REGISTRY = /\*|^(169\.254\.|\[fe80:|\[fd00:ec2:|\[::ffff:)/;

/** A project's file could name any service of this machine, so its requests must be plain enough to look at. */
const isReadableOnly = ({ hostname, protocol }: URL): boolean => protocol === "http:" && isLoopback(hostname);

export function registryHostsOf(found: readonly Found[], env: Environment): Registries {
  const used = found.filter(({ isUsed }) => isUsed);
  const ofUser = used.flatMap((one) => registriesIn(ofUserAlone(one), env));
  const named = used.flatMap((one) => registriesIn(one, env)).filter(({ hostname }) => !NO_REGISTRY.test(hostname));
  const open = [...ofUser, ...named.filter(({ hostname }) => !isLoopback(hostname))].filter(
    (url) => !isReadableOnly(url),
  );
  const usual = used.flatMap(({ ecosystem }) => ecosystem.publicHosts.map((host) => `${host}:443`));
  return {
    hosts: [...new Set([...usual, ...open.map(hostAndPortOf)])],
    local: [...new Set(named.filter(isReadableOnly).map(hostAndPortOf))],
  };
}

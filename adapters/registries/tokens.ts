// The user's tokens for the registries, as each package manager would send them.
import { existsSync } from "node:fs";
import { unescape } from "node:querystring";
import { readText } from "../files/jsonc.ts";
import type { Environment } from "../process/which.ts";
import { isRecord } from "../wire/message.ts";
import { netrcOf } from "./ecosystems.ts";
import { type Found, ofUserAlone, type SettingsFile } from "./find-settings.ts";
import type { Settings } from "./formats.ts";
import { filled, registriesIn } from "./registries.ts";

export interface Token {
  /** The registry's own, with no user. */
  readonly url: string;
  readonly authorization: string;
  /** Cargo sends no request to a private registry unless this variable has some value. */
  readonly variable?: string;
}

const base64 = (text: string): string => Buffer.from(text).toString("base64");
const basic = (user = "", password = ""): string => (user || password ? `Basic ${base64(`${user}:${password}`)}` : "");
const withScheme = (scheme: string, key: string): string => key && `${scheme} ${key}`;
const tableOf = (value: unknown): Settings => (isRecord(value) ? value : {});
const inCapitals = (name: string): string => name.toUpperCase().replace(/\W/g, "_");
const bare = ({ origin, pathname }: URL): string => origin + pathname.replace(/\/?$/, "/");

function ofNpm(file: SettingsFile, registries: readonly URL[], env: Environment): Token[] {
  const places = new Set(Object.keys(file.settings).flatMap((name) => /^(\/\/.*):\w+$/.exec(name)?.[1] ?? []));
  return [...places].flatMap((place) => {
    const { host = "" } = URL.parse(`https:${filled(place, file, env)}`) ?? {};
    const value = (name: string): string =>
      filled(String((file.settings[`${place}:${name}`] as string) ?? ""), file, env, host);
    const authorization =
      withScheme("Bearer", value("_authToken")) ||
      withScheme("Basic", value("_auth")) ||
      basic(value("username"), Buffer.from(value("_password"), "base64").toString());
    const { protocol = "https:" } = registries.find((url) => url.host === host) ?? {};
    return host ? { url: bare(new URL(protocol + filled(place, file, env))), authorization } : [];
  });
}

function ofYarn(file: SettingsFile, env: Environment): Token[] {
  const { settings } = file;
  const byAddress = Object.entries(tableOf(settings.npmRegistries)).map(([address, entry]) => ({
    ...tableOf(entry),
    npmRegistryServer: address.replace(/^\/\//, "https://"),
  }));
  return [settings, ...Object.values(tableOf(settings.npmScopes)), ...byAddress].map(tableOf).flatMap((entry) => {
    const value = (name: string, host?: string): string =>
      filled(String((entry[name] as string) ?? ""), file, env, host);
    const url = URL.parse(value("npmRegistryServer") || "https://registry.yarnpkg.com");
    if (!url) return [];
    const ident = value("npmAuthIdent", url.host).replace(/^.*:.*$/s, base64);
    return {
      url: bare(url),
      authorization: withScheme("Bearer", value("npmAuthToken", url.host)) || withScheme("Basic", ident),
    };
  });
}

function ofCargo(files: readonly SettingsFile[], env: Environment): Token[] {
  const entries = files.flatMap(({ settings }) => Object.entries(tableOf(settings.registries)));
  const byVariable = Object.keys(env).flatMap((name) => /^CARGO_REGISTRIES_(\w+)_INDEX$/.exec(name)?.[1] ?? []);
  return [...new Set([...entries.map(([name]) => inCapitals(name)), ...byVariable])].flatMap((name) => {
    // The user's own entry wins, or a project could have the token of that name sent elsewhere.
    const value = (key: string): string =>
      env[`CARGO_REGISTRIES_${name}_${key.toUpperCase()}`] ??
      entries.flatMap(([one, entry]) => (inCapitals(one) === name && (tableOf(entry)[key] as string)) || [])[0] ??
      "";
    const url = URL.parse(value("index").replace(/^sparse\+/, ""));
    return url ? { url: bare(url), authorization: value("token"), variable: `CARGO_REGISTRIES_${name}_TOKEN` } : [];
  });
}

function ofUv({ settings }: SettingsFile, env: Environment): Token[] {
  const indexes = tableOf(tableOf(settings.tool).uv).index ?? settings.index;
  return (Array.isArray(indexes) ? indexes : []).map(tableOf).flatMap(({ name, url: address }) => {
    const [url, prefix] = [URL.parse(String(address)), `UV_INDEX_${inCapitals(String(name))}`];
    return url ? { url: bare(url), authorization: basic(env[`${prefix}_USERNAME`], env[`${prefix}_PASSWORD`]) } : [];
  });
}

/** Only for a registry that the user's own settings name, since the file has passwords for other hosts too. */
function ofNetrc(registries: readonly URL[], env: Environment): Token[] {
  if (registries.length === 0 || !existsSync(netrcOf(env))) return [];
  const entries = readText(netrcOf(env)).split(/(?=\b(?:machine|default)\s)/);
  return registries.map((url) => {
    const entry = entries.find((text) => text.split(/\s+/)[1] === url.hostname) ?? "";
    const value = (name: string): string | undefined => new RegExp(`\\s${name}\\s+"?([^\\s"]+)`).exec(entry)?.[1];
    return { url: bare(url), authorization: basic(value("login"), value("password")) };
  });
}

/** Of two for one address, the later counts. */
export function tokensOf(found: readonly Found[], env: Environment): Token[] {
  const tokens = found
    .filter(({ isUsed }) => isUsed)
    .flatMap((one) => {
      const { files } = one;
      const registries = registriesIn(one, env);
      return [
        ...ofNetrc(registriesIn(ofUserAlone(one), env), env),
        ...registries.map((url) => ({
          url: bare(url),
          authorization: basic(unescape(url.username), unescape(url.password)),
        })),
        ...files.flatMap((file) => [...ofNpm(file, registries, env), ...ofYarn(file, env), ...ofUv(file, env)]),
        ...(one.ecosystem.manifests.includes("Cargo.toml") ? ofCargo(files, env) : []),
      ];
    });
  return tokens.filter(({ authorization }) => authorization !== "");
}

import { realpathSync } from "node:fs";
import { covers, type PathRules, ruleFor } from "../../machines/domain/sandbox.ts";
import type { Environment } from "../process/which.ts";

/** What would lead a program to a proxy or a socket that is out of its reach. */
const UNREACHABLE = /^(\w+_proxy|SSH_AUTH_SOCK|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR)$/i;
const OWN_LOOPBACK = "localhost,127.0.0.1,::1";

export function environmentInside(env: Environment, rules: PathRules, proxy: string, temporary: string): Environment {
  const { HOME = "/" } = env;
  const cache = (name: string, usual: string): Environment =>
    ruleFor(rules, realOrSame(env[name] ?? `${HOME}/${usual}`)).access === "write"
      ? {}
      : { [name]: `${temporary}/${usual}` };
  const proxies = { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: OWN_LOOPBACK };
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !UNREACHABLE.test(name))),
    ...proxies,
    ...Object.fromEntries(Object.entries(proxies).map(([name, value]) => [name.toLowerCase(), value])),
    NODE_USE_ENV_PROXY: "1",
    TMPDIR: temporary,
    ...cache("XDG_CACHE_HOME", ".cache"),
    ...cache("npm_config_cache", ".npm"),
    // Any npm command would otherwise ask the user for the registry.
    npm_config_update_notifier: "false",
    AGENTCTL_SANDBOX: "1",
  };
}

/** For a program that runs outside: it must find no program or library in a place that a confined agent can write. */
export function environmentOutside(env: Environment, writable: readonly string[]): Environment {
  const isSafe = (folder: string): boolean =>
    folder.startsWith("/") && !writable.some((place) => covers(place, folder));
  const cleaned = ["PATH", "LD_LIBRARY_PATH"].flatMap((name) => {
    const folders = env[name]?.split(":").filter((folder) => isSafe(folder) && isSafe(realOrSame(folder)));
    return folders ? [[name, folders.join(":") || (name === "PATH" ? "/usr/bin:/bin" : undefined)]] : [];
  });
  return { ...env, ...(Object.fromEntries(cleaned) as Environment) };
}

function realOrSame(folder: string): string {
  try {
    return realpathSync.native(folder);
  } catch {
    return folder;
  }
}

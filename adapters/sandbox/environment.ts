import { realpathSync } from "node:fs";
import { covers, type SandboxPolicy, splitHost } from "../../machines/domain/sandbox.ts";
import { withoutVariables } from "../process/variable-patterns.ts";
import type { Environment } from "../process/which.ts";

const OWN_LOOPBACK = ["localhost", "127.0.0.1", "::1"];

/** Java ignores the usual variables, and so does Maven unless it is told to mind Java's properties. */
const javaOptions = (port: number): string[] => [
  ...["http", "https"].flatMap((scheme) => [`-D${scheme}.proxyHost=127.0.0.1`, `-D${scheme}.proxyPort=${port}`]),
  "-Dhttp.nonProxyHosts=localhost|127.0.0.1|[::1]",
  "-Daether.connector.http.useSystemProperties=true",
];

/** What leads every program to the proxy. With an empty `NO_PROXY`, that goes for the loopback too. */
export function proxyVariables(env: Environment, port: number, { registries }: SandboxPolicy): Environment {
  const proxy = `http://127.0.0.1:${port}`;
  const direct = [
    ...(env.NO_PROXY === "" ? [] : OWN_LOOPBACK),
    ...(registries?.local ?? []).map((one) => splitHost(one).host),
  ];
  const usual = { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: [...new Set(direct)].join(",") };
  return {
    ...usual,
    ...Object.fromEntries(Object.entries(usual).map(([name, value]) => [name.toLowerCase(), value])),
    NODE_USE_ENV_PROXY: "1",
    YARN_HTTPS_PROXY: proxy,
    JAVA_TOOL_OPTIONS: [...javaOptions(port), env.JAVA_TOOL_OPTIONS ?? []].flat().join(" "),
  };
}

export function environmentInside(
  env: Environment,
  proxyPort: number,
  policy: SandboxPolicy,
  temporary: string,
): Environment {
  return {
    ...withoutVariables(env, ["*_proxy", "*_PROXY"]),
    ...proxyVariables(env, proxyPort, policy),
    TMPDIR: temporary,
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

// A set-up installs from a private registry without holding its token: the proxy adds that to each request that only reads.
// For that it must open TLS to those hosts, under an authority that lasts as long as the set-up and that only the set-up trusts.
import { readFileSync, writeFileSync } from "node:fs";
import { getCACertificates } from "node:tls";
import type { HttpProxyServerOptions } from "@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js";
import { createMitmCA, disposeMitmCASync, generateCa } from "@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-ca.js";
import { isLoopback, splitHost } from "../../machines/domain/sandbox.ts";
import type { Environment } from "../process/which.ts";
import { CERTIFICATE_VARIABLES } from "../registries/certificates.ts";
import { hostAndPortOf } from "../registries/registries.ts";
import type { Token } from "../registries/tokens.ts";

export interface AddedTokens {
  readonly proxyOptions: Partial<HttpProxyServerOptions>;
  /** The hosts whose TLS is opened, each as `name:port`. */
  readonly opened: readonly string[];
  /** For the set-up. */
  readonly variables: Environment;
  authorizationFor(url: string): string | undefined;
}

function certificatesIn(file: string | undefined): string[] {
  try {
    return readFileSync(file ?? "", "utf8").match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  } catch {
    return [];
  }
}

/** A registry may keep its packages under another path than its index. */
function tokenFor(tokens: readonly Token[], url: string): Token | undefined {
  const ofHost = tokens.filter((token) => new URL(token.url).origin === new URL(url).origin);
  const above = ofHost.filter((token) => url.startsWith(token.url)).toSorted((a, b) => a.url.length - b.url.length);
  return above.at(-1) ?? ofHost.at(-1);
}

/** Writes the authorities to trust to `bundle`. `trusted` are the files of those that the user has named. */
export function addTokens(
  tokens: readonly Token[],
  trusted: readonly (string | undefined)[],
  bundle: string,
): AddedTokens {
  const urls = tokens.map(({ url }) => new URL(url));
  const opened = urls.filter(({ protocol }) => protocol === "https:").map(hostAndPortOf);
  const authorities = [...getCACertificates(), ...getCACertificates("system"), ...trusted.flatMap(certificatesIn)];
  const { certPem, keyPem } = generateCa({ cn: "agentctl set-up", validityDays: 7 });
  const mitmCA = createMitmCA({ caCertPem: certPem, caKeyPem: keyPem });
  disposeMitmCASync(mitmCA);
  writeFileSync(bundle, [certPem, ...new Set(authorities)].join("\n"));
  const named = CERTIFICATE_VARIABLES.filter((name) => !name.endsWith("_DIR")).map((name) => [name, bundle]);
  return {
    opened,
    authorizationFor: (url) => tokenFor(tokens, url)?.authorization,
    variables: {
      ...Object.fromEntries([
        ...named,
        ...tokens.flatMap(({ variable }) => (variable ? [[variable, "added-by-the-proxy"]] : [])),
      ]),
      CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS: "cargo:token",
      ...(opened.some((host) => isLoopback(splitHost(host).host)) && { NO_PROXY: "" }),
    } as Environment,
    proxyOptions: {
      mitmCA,
      tlsTerminateUpstreamCA: [...new Set(authorities)],
      shouldTerminateTLS: (host, port) => opened.includes(`${host}:${port}`),
      // The name of a scoped package has an encoded slash.
      ambiguousRequestTarget: "asSpelled",
      requireHostMatch: true,
      plaintextHeaderSet: true,
      async filterRequest({ method, url }) {
        const token = method === "GET" || method === "HEAD" ? tokenFor(tokens, url) : undefined;
        return { action: "allow", setHeaders: token && [["authorization", token.authorization]] };
      },
    },
  };
}

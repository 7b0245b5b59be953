// The proxy is sandbox-runtime's. Its own manager is a singleton that cannot say who asks, so each sandbox gets a server here.
import type { Server } from "node:http";
import { isIPv6, type LookupFunction } from "node:net";
import { createHttpProxyServer } from "@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js";
import {
  canonicalizeHost,
  isValidHost,
  resolveParentProxy,
  shouldBypassParentProxy,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
import {
  createResolvedAddressGuard,
  isResolvedAddressDenied,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js";
import { splitHost } from "../../machines/domain/sandbox.ts";
import type { Environment } from "../process/which.ts";
import type { AddedTokens } from "./add-tokens.ts";
import { isListed } from "./hosts.ts";

export interface ProxyOrder {
  readonly hosts: readonly string[];
  /** The user's, whose own proxy is the next hop. */
  readonly env: Environment;
  readonly addedTokens: AddedTokens | undefined;
  /** Decides on a `host:port` that is not listed. */
  readonly ask: (host: string) => Promise<boolean>;
  /** A name that was allowed has led to this machine, or to another address that only its number may name. */
  readonly onLocalAddress: (host: string, addresses: readonly string[]) => void;
}

const withPort = (host: string, port: number): string => `${isIPv6(host) ? `[${host}]` : host}:${port}`;

export function createProxy({ hosts, env, addedTokens, ask, onLocalAddress }: ProxyOrder): Server {
  const variable = (name: string): string => env[name.toUpperCase()] ?? env[name] ?? "";
  const guard = createResolvedAddressGuard({ allowedDomains: hosts });

  const lookupFor =
    (port: number): LookupFunction =>
    (host, options, callback) =>
      guard.lookupFor(port)(host, options, (error, ...found) => {
        if (isResolvedAddressDenied(error))
          onLocalAddress(
            withPort(host, port),
            error.addresses.map((address) => withPort(address, port)),
          );
        callback(error, ...found);
      });

  const parentProxy = resolveParentProxy({
    http: variable("http_proxy"),
    https: variable("https_proxy") || variable("http_proxy"),
    noProxy: variable("no_proxy"),
  });
  // A request whose TLS was opened takes the user's proxy only by this option.
  const behindProxy = addedTokens?.opened.some(
    (host) => parentProxy && !shouldBypassParentProxy(parentProxy, splitHost(host).host),
  );

  return createHttpProxyServer({
    ...addedTokens?.proxyOptions,
    parentTunnel: behindProxy && parentProxy?.httpsUrl ? { url: parentProxy.httpsUrl } : undefined,
    requireAsciiHost: true,
    lookupFor,
    parentProxy,
    async filter(port, spelt, _socket, _command, explain) {
      const host = isValidHost(spelt) ? canonicalizeHost(spelt) : undefined;
      if (host === undefined) return false;
      if (isListed(hosts, withPort(host, port))) return true;
      explain?.("The sandbox of agentctl does not list this host, and the user has not allowed it");
      return ask(withPort(host, port));
    },
  });
}

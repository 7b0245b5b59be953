import { z } from "zod";
import { PUBLIC_KEY } from "../../receipts/signature.ts";
import { handle } from "../../wire/fields.ts";
import { REMOTE_KEYS } from "../entry-keys.ts";
import type { Entry, RemoteProtocol } from "../protocol.ts";
import type { CredentialReader } from "../transport.ts";
import type { HostAccess } from "./transport.ts";
import { flawInUrl } from "./url.ts";

const keys = {
  ...REMOTE_KEYS,
  url: z.string().superRefine((url, context) => {
    const flaw = flawInUrl(url);
    if (flaw) context.addIssue(flaw);
  }),
  remoteAgent: handle,
  publicKey: z.string().regex(PUBLIC_KEY, 'must be "ed25519:" and 43 characters'),
};

function access(name: string, entry: Entry<typeof keys>, read: CredentialReader): HostAccess {
  const { url = "", ca, remoteAgent = name, cwd, publicKey } = entry;
  return { url, token: read.credential(), ca: read.certificate(ca), agent: remoteAgent, cwd, publicKey };
}

/** Another agentctl, over its HTTP API. */
export const remote: RemoteProtocol<typeof keys> = {
  keys,
  *flaws({ url, credential }) {
    if (url === undefined) yield ['needs a "url" (--url)'];
    if (!credential) yield ['needs a "credential": a token from its host (--credential-stdin or --credential-env)'];
  },
  abilities: () => ({
    model: true,
    effort: true,
    mcpServers: false,
    relaysApprovals: true,
    richContent: true,
    elsewhere: "host",
  }),
  address: ({ url = "" }) => url,
  access,
  /** The host's key as it is today. */
  async pin(name, entry, read) {
    if (entry.publicKey !== undefined) return {};
    const { ask } = await import("./client.ts");
    const identity = await ask(access(name, entry, read), "/identity").catch(() => undefined);
    const publicKey = String((identity as { publicKey?: unknown } | undefined)?.publicKey);
    return PUBLIC_KEY.test(publicKey) ? { publicKey } : {};
  },
  transport: async (job) => new (await import("./transport.ts")).HostTransport(job),
};

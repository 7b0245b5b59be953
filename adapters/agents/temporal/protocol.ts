import { z } from "zod";
import { isAddress, MAX_PROMPT_BYTES, type Server } from "../../temporal/address.ts";
import { installCommand, isInstalled, requireInstalled } from "../../temporal/packages.ts";
import { handle, period } from "../../wire/fields.ts";
import { REMOTE_KEYS } from "../entry-keys.ts";
import type { Entry, RemoteProtocol } from "../protocol.ts";
import { flawInUrl } from "../remote/url.ts";
import type { CredentialReader } from "../transport.ts";
import type { PoolAccess } from "./transport.ts";

const CLIENT = "@temporalio/client";
const HEARTBEAT_TIMEOUT = 30_000;

const Tls = z
  .strictObject({ cert: z.string().min(1), key: z.string().min(1), serverName: z.string().min(1) })
  .partial()
  .refine(({ cert, key }) => (cert === undefined) === (key === undefined), 'needs "cert" and "key" together');

const keys = {
  ...REMOTE_KEYS,
  address: z.string().refine(isAddress, 'must be HOST:PORT, such as "localhost:7233"'),
  pool: z.string().regex(/^\w[\w.-]{0,63}$/, 'must be up to 64 letters, digits, ".", "_" or "-"'),
  agent: handle,
  namespace: z.string().min(1),
  tls: z.union([z.boolean(), Tls], 'must be true, false, or an object with "cert", "key" and "serverName"'),
  heartbeatTimeout: period.refine((millis) => millis >= 5000, "must be at least 5s"),
};

/** TLS is on as soon as there is a key to protect or a certificate to check. */
export function serverOf(entry: Entry<typeof keys>, read: CredentialReader): Server {
  const {
    address = "",
    namespace = "default",
    credential,
    ca,
    tls = credential !== undefined || ca !== undefined,
  } = entry;
  const { cert, key, serverName } = typeof tls === "object" ? tls : {};
  return {
    address,
    namespace,
    apiKey: read.credential(),
    tls: tls && {
      ca: read.certificate(ca),
      cert: read.certificate(cert),
      key: key && read.privateKey(key),
      serverName,
    },
  };
}

/** A pool of workers, through Temporal. */
export const temporal: RemoteProtocol<typeof keys> = {
  keys,
  *flaws({ address, pool, credential, ca, tls }) {
    if (address === undefined) yield ['needs Temporal\'s "address" (--temporal)'];
    if (pool === undefined) yield ['needs a "pool" (--pool)'];
    if (tls === false && ca !== undefined) yield ['is of no use with "tls": false', "ca"];
    if (tls === false && credential && address !== undefined && flawInUrl(`http://${address}`))
      yield ["must be on, since no API key goes to another machine in the clear", "tls"];
  },
  abilities: () => ({
    model: true,
    effort: true,
    mcpServers: false,
    relaysApprovals: true,
    richContent: true,
    elsewhere: "pool",
    maxPromptBytes: MAX_PROMPT_BYTES,
  }),
  needs: {
    install: () => installCommand(CLIENT),
    isInstalled: () => isInstalled(CLIENT),
    require: (agent) => requireInstalled(agent, CLIENT),
  },
  address: ({ address, pool }) => `temporal://${address}/${pool}`,
  access(name, entry, read): PoolAccess {
    const { pool = "", agent = name, cwd, heartbeatTimeout = HEARTBEAT_TIMEOUT } = entry;
    return { server: serverOf(entry, read), pool, agent, cwd, heartbeatTimeout };
  },
  transport: async (job) => new (await import("./transport.ts")).PoolTransport(job),
};

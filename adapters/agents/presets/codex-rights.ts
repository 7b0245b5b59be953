import { z } from "zod";
import type { ToolKind } from "../../../machines/domain/approval.ts";
import { isRecord } from "../../wire/message.ts";
import type { ExtraRights } from "./preset.ts";

const paths = z.array(z.string()).nullish();
const Rights = z.strictObject({
  network: z.strictObject({ enabled: z.boolean().nullish() }).nullish(),
  fileSystem: z
    .strictObject({
      read: paths,
      write: paths,
      entries: z.array(z.object({ path: z.object({ path: z.string() }), access: z.string() })).nullish(),
    })
    .nullish(),
});

/** Codex asks for the network, or for more of the disk, together with a command or by itself. */
export function codexRights(title: string, input: unknown): ExtraRights {
  const { additionalPermissions, permissions } = isRecord(input) ? input : {};
  const host = /^\w+ network access to \S+$/.exec(title)?.[0];
  const asked = Rights.safeParse(additionalPermissions ?? permissions ?? {}).data;
  if (!asked) return { rights: ["further permissions"], kinds: ["fetch", "edit"], fields: [] };
  const { read, write, entries } = asked.fileSystem ?? {};
  const onDisk = [
    ...(read ?? []).map((path) => `read access to ${path}`),
    ...(write ?? []).map((path) => `write access to ${path}`),
    ...(entries ?? []).map(({ access, path }) => `${access} access to ${path.path}`),
  ];
  const network = host ?? (asked.network?.enabled ? "network access" : undefined);
  const wants = (access: string): boolean => onDisk.some((right) => right.startsWith(access));
  const kinds: (ToolKind | false)[] = [
    network !== undefined && "fetch",
    wants("write") && "edit",
    wants("read") && "read",
  ];
  return {
    rights: [...new Set([...(network ? [network] : []), ...onDisk])],
    kinds: kinds.filter((kind) => kind !== false),
    fields: ["additionalPermissions", ...(host ? ["url"] : [])],
  };
}

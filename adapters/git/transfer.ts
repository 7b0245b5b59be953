// From a workspace's repository to the user's. An agent can forge a file of objects, so each gets its hash anew on the way.
import { createHash, randomUUID } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { copyFile, mkdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { missingAmong } from "./blobs.ts";
import type { OwnConfig } from "./own-config.ts";
import { bytesOf } from "./paths.ts";
import { filesUnder } from "./present-files.ts";

async function sha256Of(file: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(file), hash);
  return hash.digest("hex");
}

async function transferLfsObjects(from: string, to: string): Promise<void> {
  for (const path of existsSync(join(from, "lfs/objects")) ? await filesUnder(from, "lfs/objects") : []) {
    const target = join(to, path);
    if (existsSync(target)) continue;
    const draft = `${target}.${randomUUID()}`;
    await mkdir(dirname(target), { recursive: true });
    await copyFile(join(from, path), draft);
    await ((await sha256Of(draft)) === basename(path) ? rename(draft, target) : rm(draft));
  }
}

/** `known` are commits that `to` has had. Nothing that they reach is sent. */
export async function transferCommit(from: OwnConfig, to: OwnConfig, commit: string, known: readonly string[]) {
  const lacking = await Promise.all([from, to].map((git) => missingAmong(git, known)));
  const shared = [...new Set(known)].filter((oid) => !lacking.some((missing) => missing.has(oid)));
  if (shared.includes(commit)) return;
  const input = bytesOf([commit, ...shared.map((oid) => `^${oid}`), ""].join("\n"));
  await from.withScratch(async (folder) => {
    await mkdir(folder);
    const name = await from.text(["pack-objects", "-q", "--revs", "--window=0", join(folder, "new")], { input });
    await to.read(["unpack-objects", "-q"], { input: createReadStream(join(folder, `new-${name}.pack`)) });
  });
  // This fails unless all that the commit needs has arrived.
  await to.read(["rev-list", "--objects", "--quiet", "--stdin"], { input });
  await transferLfsObjects(from.repository.common, to.repository.common);
}

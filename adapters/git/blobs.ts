import type { Version } from "./changes.ts";
import { bytesOf } from "./paths.ts";
import type { Store } from "./store.ts";

const asked = (oids: readonly string[]): Buffer => bytesOf(oids.map((oid) => `${oid}\n`).join(""));

/** In Latin-1, so that each character stands for a byte. No file is empty text. */
export async function contentsOf(store: Store, versions: readonly Version[]): Promise<string[]> {
  const oids = versions.flatMap((version) => version?.oid ?? []);
  const output = oids.length === 0 ? bytesOf("") : await store.read(["cat-file", "--batch"], { input: asked(oids) });
  let next = 0;
  return versions.map((version) => {
    if (!version) return "";
    const start = output.indexOf("\n", next) + 1;
    const size = Number(output.toString("latin1", next, start).split(" ")[2]);
    if (Number.isNaN(size)) throw new Error(`the object ${version.oid} is missing`);
    next = start + size + 1;
    return output.toString("latin1", start, start + size);
  });
}

export async function storeContent(store: Store, content: string): Promise<string> {
  return (await store.write(["hash-object", "-w", "--stdin"], { input: bytesOf(content) })).toString().trim();
}

export async function missingAmong(store: Store, oids: readonly string[]): Promise<Set<string>> {
  const lines = oids.length === 0 ? [] : await store.lines(["cat-file", "--batch-check"], { input: asked(oids) });
  return new Set(lines.flatMap((line) => /^(\w+) missing$/.exec(line)?.[1] ?? []));
}

import { isDeepStrictEqual } from "node:util";
import * as jsonc from "jsonc-parser";
import * as toml from "smol-toml";
import { isRecord } from "../wire/message.ts";
import type { Part } from "./protected-files.ts";

type Table = Record<string, unknown>;

const FORMATS = {
  json: {
    parse: (text: string): unknown => jsonc.parse(text),
    print: (table: Table) => JSON.stringify(table, null, 2),
  },
  toml: { parse: (text: string): unknown => toml.parse(text), print: (table: Table) => toml.stringify(table) },
};

const DEPENDENCIES = ["dependencies", "devDependencies", "optionalDependencies"];
/** Such a package is whatever its author likes, a test runner for one. */
const NOT_FROM_REGISTRY = /^(?!workspace:|catalog:).*[:/]/;

const valueAt = (value: unknown, keys: readonly string[]): unknown =>
  keys.reduce((table, key) => (isRecord(table) ? table[key] : undefined), value);

function withValueAt(table: unknown, [key, ...deeper]: readonly string[], value: unknown): Table {
  const { [key!]: inner, ...rest } = isRecord(table) ? table : {};
  const own = deeper.length > 0 ? withValueAt(inner, deeper, value) : value;
  return own === undefined ? rest : { ...rest, [key!]: own };
}

function unregisteredIn(manifest: unknown): string[][] {
  return DEPENDENCIES.flatMap((list) =>
    Object.entries(valueAt(manifest, [list]) ?? {}).flatMap(([name, source]) =>
      NOT_FROM_REGISTRY.test(String(source)) ? [[list, name]] : [],
    ),
  );
}

function restoreKeys({ format, keys }: Extract<Part, { keys: unknown }>, before: string, after: string): string {
  const { parse, print } = FORMATS[format];
  const [old, present] = [before, after].map((text) => parse(text.replace(/^\uFEFF/, "")));
  const all = [...keys.map((key) => key.split(".")), ...(format === "json" ? unregisteredIn(present) : [])];
  const changed = all.filter((path) => !isDeepStrictEqual(valueAt(old, path), valueAt(present, path)));
  if (changed.length === 0) return after;
  return print(changed.reduce((table, path) => withValueAt(table, path, valueAt(old, path)), present as Table));
}

/** The file with its protected part as it was. That is `after` itself if the part has not changed. */
export function restorePart(part: Part, before: string, after: string): string {
  if ("only" in part) {
    const [old, present] = [before, after].map((text) => text.match(part.only)?.join("") ?? "");
    return old === present ? after : `${after.replace(part.only, "")}\n${old}`;
  }
  if ("allBut" in part) {
    if (before.replace(part.allBut, "") === after.replace(part.allBut, "")) return after;
    const free = after.match(part.allBut) ?? [];
    return before.replace(part.allBut, (old) => free.shift() ?? old);
  }
  try {
    return restoreKeys(part, before, after);
  } catch {
    // Nothing tells what has changed in a file that cannot be read.
    return before;
  }
}

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The files below the folder whose raw bytes have this text. */
export const filesHolding = (folder, text) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(text))
    .map(({ name }) => name);

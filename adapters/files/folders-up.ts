import { dirname } from "node:path";

/** The folder itself first, and the root last. */
export const foldersUpFrom = (folder: string): string[] =>
  folder === dirname(folder) ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];

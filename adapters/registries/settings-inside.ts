// What a sandbox has in place of the user's settings for packages.
import { dirname, resolve } from "node:path";
import type { Environment } from "../process/which.ts";
import { inConfig, npmrcOf } from "./ecosystems.ts";
import type { Found, SettingsFile } from "./find-settings.ts";
import { filledAddress, NAMES_A_TOKEN, VARIABLE } from "./registries.ts";
import { withoutKeys, withoutUserInUrls } from "./without-keys.ts";

const filesIn = (found: readonly Found[]): SettingsFile[] => found.flatMap(({ files }) => files);

/** The files of authorities that the settings name. */
export function certificatesIn(found: readonly Found[]): string[] {
  return filesIn(found).flatMap(({ path, settings, ofUser }) => {
    const named = ofUser && (settings.cafile ?? settings.httpsCaFilePath);
    return typeof named === "string" ? resolve(dirname(path), named) : [];
  });
}

export const pnpmStoreIn = (found: readonly Found[]): string | undefined =>
  filesIn(found)
    .map(({ settings, ofUser }) => ofUser && (settings["store-dir"] ?? settings.storeDir))
    .findLast((folder) => typeof folder === "string");

/** Yarn stops at a variable that is not set, as that of a token is not in a sandbox. */
export function blanksFor(found: readonly Found[]): Environment {
  const texts = filesIn(found).flatMap(({ ofUser, settings }) => (ofUser ? [] : JSON.stringify(settings)));
  const names = texts.flatMap((text) => [...text.matchAll(VARIABLE)].filter(([whole]) => !whole.includes("-")));
  return Object.fromEntries(
    names.flatMap(([, name]) => (NAMES_A_TOKEN.test(name!) ? [[name, ""]] : [])),
  ) as Environment;
}

/** The text of each file, by its path. */
export async function settingsInside(
  found: readonly Found[],
  env: Environment,
  pnpmStore: string,
): Promise<Record<string, string>> {
  const files = filesIn(found);
  const usual = {
    [inConfig(env, "pnpm/rc")]: `store-dir=${JSON.stringify(pnpmStore)}\n`,
    [inConfig(env, "pnpm/config.yaml")]: `storeDir: ${JSON.stringify(pnpmStore)}\n`,
  };
  const texts = new Map(Object.entries(usual));
  for (const file of files) {
    const { path, format, settings, ofUser } = file;
    // A worktree lacks an .npmrc that git ignores, and would then install from the public registry.
    const isBorrowed = !ofUser && format === "npmrc";
    if (!isBorrowed && (!ofUser || ofUser.onlyKeys)) continue;
    const { FORMATS } = await import("./formats.ts");
    const kept = Object.entries(withoutKeys(settings)).filter(([name]) => !isBorrowed || /(^|:)registry$/.test(name));
    const known = (text: string): string =>
      /registry/i.test(text) ? withoutUserInUrls(filledAddress(text, file, env)) : text;
    const text = kept.length > 0 ? FORMATS[format].write(Object.fromEntries(kept)).replace(/^.*$/gm, known) : "";
    const place = isBorrowed ? npmrcOf(env).path : path;
    texts.set(place, (texts.get(place) ?? "") + text);
  }
  return Object.fromEntries(texts);
}

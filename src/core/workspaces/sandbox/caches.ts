// The caches of packages. A sandbox reads the user's, and what it writes goes to layers of our own.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Environment, which } from "../../../../adapters/process/which.ts";
import type { Found } from "../../../../adapters/registries/find-settings.ts";
import { pnpmStoreIn } from "../../../../adapters/registries/settings-inside.ts";
import { fromConfig, homeOf } from "./listed-paths.ts";

interface Folders {
  readonly home: string;
  readonly cache: string;
  readonly data: string;
  readonly env: Environment;
}

function foldersOf(env: Environment): Folders {
  const home = homeOf(env);
  const [cache, data] = process.platform === "darwin" ? ["Library/Caches", "Library"] : [".cache", ".local/share"];
  return { home, env, cache: env.XDG_CACHE_HOME || join(home, cache), data: env.XDG_DATA_HOME || join(home, data) };
}

const pnpmHome = ({ env, data }: Folders): string => env.PNPM_HOME || join(data, "pnpm");
const inside = (folder: string, ...names: string[]): string[] => names.map((name) => resolve(folder, name));

/** By the program that fills them. Each is the part that holds packages, and neither a token nor a log. */
const CACHES: Readonly<Record<string, (folders: Folders) => string[]>> = {
  npm: ({ env, home, cache }) => [
    ...inside(env.npm_config_cache || env.NPM_CONFIG_CACHE || join(home, ".npm"), "_cacache", "_npx"),
    env.COREPACK_HOME || join(cache, "node/corepack"),
    join(cache, "node-gyp"),
  ],
  pnpm: (folders) => [pnpmHome(folders), join(folders.cache, "pnpm")],
  yarn: ({ env, home, cache }) => [env.YARN_CACHE_FOLDER || join(cache, "yarn"), join(home, ".yarn/berry")],
  bun: ({ home }) => [join(home, ".bun/install/cache")],
  python3: ({ env, cache }) => [env.PIP_CACHE_DIR || join(cache, "pip")],
  uv: ({ env, cache }) => [env.UV_CACHE_DIR || join(cache, "uv")],
  poetry: ({ cache }) => [join(cache, "pypoetry")],
  cargo: ({ env, home }) => inside(env.CARGO_HOME || join(home, ".cargo"), "registry", "git"),
  go: ({ env, home, cache }) => [
    env.GOMODCACHE || join(env.GOPATH?.split(":")[0] || join(home, "go"), "pkg/mod"),
    env.GOCACHE || join(cache, "go-build"),
  ],
  java: ({ env, home }) => [
    ...inside(home, ".m2/repository", ".m2/wrapper"),
    ...inside(env.GRADLE_USER_HOME || join(home, ".gradle"), "caches/modules-2", "wrapper"),
  ],
  playwright: ({ env, cache }) => [env.PLAYWRIGHT_BROWSERS_PATH || join(cache, "ms-playwright")],
  puppeteer: ({ home }) => [join(home, ".cache/puppeteer")],
  cypress: ({ cache }) => [join(cache, "Cypress")],
};

/** Those that exist, and those that a program on the PATH would make. */
export function cachesOf(env: Environment, found: readonly Found[]): string[] {
  const folders = foldersOf(env);
  const usual = Object.entries(CACHES).flatMap(([program, paths]) =>
    paths(folders).filter((path) => existsSync(path) || which(program, env, "/") !== undefined),
  );
  return pnpmStoreIn(found) === undefined ? usual : [...usual, pnpmStoreOf(env, found)];
}

/** Unless it is told of this one, pnpm starts a store in the project, since it can make no hard link between two mounts. */
export const pnpmStoreOf = (env: Environment, found: readonly Found[]): string =>
  fromConfig(pnpmStoreIn(found) ?? join(pnpmHome(foldersOf(env)), "store"), env, homeOf(env));

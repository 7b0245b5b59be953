// Where each kind of project gets its packages from, and the files that say otherwise.
import { homedir } from "node:os";
import { join } from "node:path";
import type { Environment } from "../process/which.ts";
import type { FORMATS } from "./formats.ts";

export type FormatName = keyof typeof FORMATS;

export interface UsersFile {
  readonly format: FormatName;
  /** Where a sandbox has it. */
  readonly path: string;
  /** Where the user has it, if a variable has moved it. */
  readonly from?: string;
  /** It holds tokens alone, so a sandbox gets no copy. */
  readonly onlyKeys?: true;
}

export interface Ecosystem {
  /** A project that has one of these files is of this kind. */
  readonly manifests: readonly string[];
  readonly publicHosts: readonly string[];
  /** Those that name a registry. */
  readonly variables?: RegExp;
  usersFiles(env: Environment): UsersFile[];
  readonly projectsFiles: Readonly<Record<string, FormatName>>;
}

const inHome = (env: Environment, name: string): string => join(env.HOME || homedir(), name);
export const inConfig = (env: Environment, name: string): string =>
  join(env.XDG_CONFIG_HOME || inHome(env, ".config"), name);
const inCargo = (env: Environment, name: string): string => join(env.CARGO_HOME || inHome(env, ".cargo"), name);

export const npmrcOf = (env: Environment): UsersFile => ({
  format: "npmrc",
  path: inHome(env, ".npmrc"),
  from: env.NPM_CONFIG_USERCONFIG || env.npm_config_userconfig,
});
export const netrcOf = (env: Environment): string => env.NETRC || inHome(env, ".netrc");

export const ECOSYSTEMS: readonly Ecosystem[] = [
  {
    manifests: ["package.json"],
    // The last has the headers for a native addon.
    publicHosts: ["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "nodejs.org"],
    variables: /^(p?npm_config_registry|YARN_REGISTRY|YARN_NPM_REGISTRY_SERVER|COREPACK_NPM_REGISTRY)$/i,
    usersFiles: (env) => [
      npmrcOf(env),
      { format: "npmrc", path: inConfig(env, "pnpm/rc") },
      { format: "npmrc", path: inConfig(env, "pnpm/auth.ini"), onlyKeys: true },
      { format: "yaml", path: inConfig(env, "pnpm/config.yaml") },
      { format: "yarnrc", path: inHome(env, ".yarnrc") },
      { format: "yaml", path: inHome(env, ".yarnrc.yml") },
    ],
    projectsFiles: { ".npmrc": "npmrc", ".yarnrc": "yarnrc", ".yarnrc.yml": "yaml", "pnpm-workspace.yaml": "yaml" },
  },
  {
    manifests: ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"],
    publicHosts: ["pypi.org", "files.pythonhosted.org"],
    variables: /^(PIP|UV)_((DEFAULT_|EXTRA_)?INDEX(_URL)?|FIND_LINKS)$/,
    usersFiles: (env) => [
      { format: "pip", path: inConfig(env, "pip/pip.conf"), from: env.PIP_CONFIG_FILE },
      { format: "pip", path: inHome(env, ".pip/pip.conf") },
      { format: "pip", path: "/etc/pip.conf" },
      { format: "toml", path: inConfig(env, "uv/uv.toml"), from: env.UV_CONFIG_FILE },
    ],
    projectsFiles: { "pyproject.toml": "toml", "uv.toml": "toml", "requirements.txt": "requirements" },
  },
  {
    manifests: ["Cargo.toml"],
    publicHosts: ["index.crates.io", "static.crates.io", "crates.io"],
    variables: /^CARGO_REGISTRIES_\w+_INDEX$/,
    usersFiles: (env) => [
      { format: "toml", path: inCargo(env, "config.toml") },
      { format: "toml", path: inCargo(env, "credentials.toml"), onlyKeys: true },
    ],
    projectsFiles: { ".cargo/config.toml": "toml" },
  },
  {
    manifests: ["go.mod"],
    publicHosts: ["proxy.golang.org", "sum.golang.org"],
    variables: /^GO(PROXY|SUMDB)$/,
    usersFiles: (env) => [{ format: "variables", path: inConfig(env, "go/env"), from: env.GOENV }],
    projectsFiles: {},
  },
  {
    manifests: ["pom.xml", "build.gradle", "build.gradle.kts"],
    publicHosts: ["repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org"],
    usersFiles: (env) => [{ format: "maven", path: inHome(env, ".m2/settings.xml") }],
    projectsFiles: {},
  },
  {
    manifests: [],
    publicHosts: [],
    usersFiles: (env) => [{ format: "toml", path: inConfig(env, "mise/config.toml") }],
    projectsFiles: {},
  },
];

// The variables that a sandbox passes on.
import type { Place } from "../../../../adapters/agents/presets/needs.ts";
import { namedBy } from "../../../../adapters/process/variable-patterns.ts";
import type { Environment } from "../../../../adapters/process/which.ts";
import { CERTIFICATE_VARIABLES } from "../../../../adapters/registries/certificates.ts";
import { withoutUserInUrls } from "../../../../adapters/registries/without-keys.ts";
import type { SandboxPolicy } from "../../../../machines/domain/sandbox.ts";
import { isKey } from "../../../text/secrets.ts";
import type { AgentSpec } from "../../config/agents.ts";
import { HOME_VARIABLES, words } from "./places.ts";
import { TOOLCHAIN_VARIABLES } from "./toolchains.ts";

const ORDINARY = words(
  "PATH HOME USER LOGNAME SHELL TERM COLORTERM NO_COLOR FORCE_COLOR LANG LANGUAGE LC_* TZ TZDIR CI NO_BROWSER DO_NOT_TRACK",
  "GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL AGENTCTL_MARKS AGENTCTL_PORT AGENTCTL_TASK",
);

const OF_TOOLCHAINS = words(
  "NODE_ENV NODE_OPTIONS NODE_PATH NODE_USE_SYSTEM_CA NODENV_VERSION FNM_MULTISHELL_PATH PNPM_HOME BUN_INSTALL",
  "COREPACK_HOME COREPACK_ENABLE_* COREPACK_NPM_REGISTRY COREPACK_INTEGRITY_KEYS PLAYWRIGHT_BROWSERS_PATH",
  ...words("registry cache offline prefer_offline ignore_scripts legacy_peer_deps nodedir").flatMap((name) => [
    `npm_config_${name}`,
    `NPM_CONFIG_${name.toUpperCase()}`,
  ]),
  "YARN_CACHE_FOLDER YARN_REGISTRY YARN_NPM_REGISTRY_SERVER",
  "PYTHONPATH PYTHONHOME PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONUTF8 PYTHONWARNINGS",
  "PYENV_VERSION CONDA_DEFAULT_ENV PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS PIP_NO_INDEX PIP_TRUSTED_HOST",
  "PIP_CACHE_DIR PIP_DISABLE_PIP_VERSION_CHECK UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_FIND_LINKS",
  "UV_CACHE_DIR UV_PYTHON UV_PYTHON_DOWNLOADS UV_OFFLINE UV_NATIVE_TLS UV_PROJECT_ENVIRONMENT",
  "RUSTUP_TOOLCHAIN RUSTFLAGS RUST_BACKTRACE CARGO_NET_OFFLINE CARGO_BUILD_JOBS CARGO_REGISTRIES_*_INDEX",
  "GOPATH GOMODCACHE GOCACHE GOFLAGS GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOINSECURE GOTOOLCHAIN CGO_ENABLED",
  "GRADLE_USER_HOME RBENV_VERSION GEM_PATH ASDF_*_VERSION MISE_*_VERSION",
  "CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH MAKEFLAGS SDKROOT",
  "NIX_CC NIX_CFLAGS_COMPILE NIX_LDFLAGS NIX_LD NIX_LD_LIBRARY_PATH LOCALE_ARCHIVE",
);

const isUsual = namedBy([
  ...ORDINARY,
  ...OF_TOOLCHAINS,
  ...HOME_VARIABLES,
  ...TOOLCHAIN_VARIABLES,
  ...CERTIFICATE_VARIABLES,
]);

/** What the user has `listed` passes whatever it holds. Of an agent's own variables, a key passes only by its full name. */
export function closedEnvironment(
  env: Environment,
  listed: readonly string[] = [],
  ofAgent: readonly string[] = [],
): Environment {
  const [isListed, isOfAgent] = [namedBy(listed), namedBy(ofAgent)];
  const passed = Object.entries(env).flatMap(([name, value]) => {
    if (value === undefined) return [];
    if (isListed(name) || ofAgent.includes(name)) return [[name, value]];
    if (isOfAgent(name)) return isKey(name, value) ? [] : [[name, value]];
    return isUsual(name) ? [[name, withoutUserInUrls(value)]] : [];
  });
  return Object.fromEntries(passed) as Environment;
}

/** That of a set-up or a check, with the agent's sign-in and what its entry sets. */
export function closedEnvironmentOfAgent(
  { env: listed = [] }: SandboxPolicy,
  agent: AgentSpec,
  place: Place,
): Environment {
  const { env, entry, needs } = agent;
  const ofEntry = [...Object.keys(env), ...(entry.sandbox?.env ?? [])];
  return {
    ...closedEnvironment(place.env, [...listed, ...ofEntry], needs?.variables?.(place)),
    ...needs?.env?.(place),
  };
}

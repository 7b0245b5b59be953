import { statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { foldersUpFrom } from "../../files/folders-up.ts";
import { readBoundedFile } from "../../files/read-file.ts";
import { isRecord } from "../../wire/message.ts";
import { type AgentHome, homeBy, inHome, type Place, type SandboxNeeds } from "./needs.ts";

/** A Claude outside runs what is in `shell-snapshots` and `session-env`, so a confined one must have its own. */
const SCRATCH = [
  "{backups,cache,debug,file-history,ide,logs,paste-cache,plans,projects,session-env,sessions,shell-snapshots}",
  "{state,statsig,tasks,teams,telemetry,todos,history.jsonl,.claude.json*}",
  "{,.}*.lock{,.*}",
];

const OWN_VARIABLES = [
  "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_BASE_URL ANTHROPIC_FOUNDRY_API_KEY CLAUDE_CODE_OAUTH_TOKEN",
  "ANTHROPIC_* CLAUDE_* DISABLE_* MAX_THINKING_TOKENS MAX_MCP_OUTPUT_TOKENS MCP_*TIMEOUT BASH_*_MS API_TIMEOUT_MS",
].flatMap((names) => names.split(" "));

const BEDROCK_VARIABLES = [
  "ACCESS_KEY_ID",
  "SECRET_ACCESS_KEY",
  "SESSION_TOKEN",
  "BEARER_TOKEN_BEDROCK",
  "REGION",
  "PROFILE",
].map((name) => `AWS_${name}`);

/** Claude shortens a longer name by a hash of its own. */
const LONGEST_PROJECT_NAME = 200;

/** The folder of the sessions that were held in this directory. Those of other projects stay out of sight. */
function sessionsOf({ cwd }: Place): string {
  const name = cwd.normalize("NFC").replace(/[^a-z\d]/gi, "-");
  return name.length > LONGEST_PROJECT_NAME ? "projects/" : `projects/${name}/`;
}

const instructionsAbove = (folder: string): string[] =>
  foldersUpFrom(folder)
    .slice(1)
    .map((above) => join(above, "CLAUDE.md"));

/** Claude follows imports five deep. */
function importsOf(file: string, place: Place, depth = 5): string[] {
  // An agent could add imports to a file in its directory.
  if (depth === 0 || file.startsWith(`${place.cwd}/`) || !statSync(file, { throwIfNoEntry: false })?.isFile())
    return [];
  const named =
    readBoundedFile(file)
      .toString()
      .match(/(?<=(?:^|\s)@)[~./\w]\S*/g) ?? [];
  return named
    .map((path) => (path.startsWith("~/") ? inHome(place, path.slice(2)) : resolve(dirname(file), path)))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())
    .flatMap((path) => [path, ...importsOf(path, place, depth - 1)]);
}

/** Each project's entry has its MCP servers, with their keys. */
const withoutOtherProjects: AgentHome["copy"] = ({ projects, ...rest }, isOwnProject) => ({
  ...rest,
  githubRepoPaths: undefined,
  projects: Object.fromEntries(
    Object.entries(isRecord(projects) ? projects : {}).filter(([path]) => isOwnProject(path)),
  ),
});

const homeOf = (place: Place): string => homeBy(place, "CLAUDE_CONFIG_DIR", ".claude");

export const claudeNeeds: SandboxNeeds = {
  variables: ({ env }) => [
    ...OWN_VARIABLES,
    ...(env.CLAUDE_CODE_USE_BEDROCK ? BEDROCK_VARIABLES : []),
    ...(env.CLAUDE_CODE_USE_VERTEX ? ["CLOUD_ML_REGION", "VERTEX_REGION_*", "GOOGLE_APPLICATION_CREDENTIALS"] : []),
  ],
  homes: (place) => [
    {
      path: homeOf(place),
      keeps: [sessionsOf(place)],
      signIn: ".credentials.json",
      scratch: SCRATCH,
      settings: ["settings.json", "settings.local.json", "CLAUDE.md", "hooks/", "agents/", "commands/", "skills/"],
    },
    { path: join(homeBy(place, "CLAUDE_CONFIG_DIR", "."), ".claude.json"), copy: withoutOtherProjects },
  ],
  // On a Mac its sign-in is in the keychain.
  reads: (place) => [
    ...instructionsAbove(place.cwd),
    ...importsOf(join(homeOf(place), "CLAUDE.md"), place),
    inHome(place, "Library/Keychains"),
  ],
  hosts: ({ env }) => [env.ANTHROPIC_BASE_URL, "api.anthropic.com:443", "platform.claude.com:443"],
  // Each host of its updates and telemetry would be a question.
  env: () => ({ CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", CLAUDE_CODE_TMPDIR: undefined }),
};

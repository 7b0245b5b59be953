// What a preset declares for the sandbox.
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Program } from "../../process/launch.ts";
import type { Environment } from "../../process/which.ts";

export type Place = Pick<Program, "cwd" | "env">;

/**
 * A file or a folder of an agent's own, which other agents cannot read. In a folder the agent finds the entries read-only,
 * and what it adds ends with the sandbox. Names are of entries, and those of folders end in a slash.
 */
export interface AgentHome {
  readonly path: string;
  /** The folders that it writes for good, such as that of its sessions. */
  readonly keeps?: readonly string[];
  /** The JSON file that it replaces when it renews its sign-in. */
  readonly signIn?: string;
  /** Patterns of what it must be able to write, and can do without. It starts without these. */
  readonly scratch?: readonly string[];
  /** For a JSON file that also tells of other projects: what the sandbox's own copy has of it. */
  readonly copy?: (content: Record<string, unknown>, isOwnProject: (path: string) => boolean) => object;
  /** What it may not even add. */
  readonly settings?: readonly string[];
}

export interface SandboxNeeds {
  /** Reads no file. */
  homes(place: Place): readonly AgentHome[];
  /** Folders that agentctl makes for it. Throws if one would hold a file that it may not read. */
  madeHomes?(place: Place, mayRead: (file: string) => boolean): readonly AgentHome[];
  /** Its model's, and those that renew its sign-in. Each is a URL or `name:port`. */
  hosts?(place: Place): readonly (string | undefined)[];
  /** Those that it tries by itself as it starts, and can do without. Until its first tool call they are refused unasked. */
  readonly startupHosts?: readonly string[];
  /** The variables of its sign-in and its settings. A key passes only by its full name, and never by a pattern. */
  variables?(place: Place): readonly string[];
  /** What it reads outside its homes and the project, such as skills which several agents share. */
  reads?(place: Place): readonly string[];
  /** The names of its settings in a project. */
  readonly projectSettings?: readonly string[];
  env?(place: Place): Environment;
}

export const inHome = ({ env }: Place, name: string): string => join(env.HOME || homedir(), name);

/** The folder that a variable names, or else the usual one. */
export const homeBy = (place: Place, variable: string, usual: string): string =>
  resolve(place.cwd, place.env[variable] || inHome(place, usual));

/** For an agent that serves any vendor's model. */
export const KEYS_OF_MODELS = [
  ..."ANTHROPIC OPENAI AZURE_OPENAI GEMINI GOOGLE GOOGLE_GENERATIVE_AI OPENROUTER XAI GROQ MISTRAL DEEPSEEK MOONSHOT CEREBRAS"
    .split(" ")
    .map((vendor) => `${vendor}_API_KEY`),
  "ANTHROPIC_*",
  "OPENAI_*",
  "AZURE_OPENAI_*",
  "OLLAMA_HOST",
];

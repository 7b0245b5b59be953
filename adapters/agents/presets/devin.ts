import { join } from "node:path";
import { readBoundedFile } from "../../files/read-file.ts";
import type { Launch } from "../adapter.ts";
import { homeBy, type Place } from "./needs.ts";
import type { Preset } from "./preset.ts";

const dataOf = (place: Place): string => join(homeBy(place, "XDG_DATA_HOME", ".local/share"), "devin");

function storedKey(place: Place): string | undefined {
  const folder =
    process.platform === "win32" ? join(homeBy(place, "APPDATA", "AppData/Roaming"), "devin") : dataOf(place);
  try {
    const text = readBoundedFile(join(folder, "credentials.toml")).toString();
    return /^windsurf_api_key\s*=\s*(["'])(.+?)\1/m.exec(text)?.[2];
  } catch {
    return undefined;
  }
}

/** Some versions take a key only from their client. Without one, the same method opens a browser. */
function withKey({ program, sandbox }: Launch, methodIds: readonly string[]): object | undefined {
  // A sandbox may be meant to hide the file.
  const key = program.env.WINDSURF_API_KEY || (sandbox ? undefined : storedKey(program));
  return key && methodIds.includes("devin-browser")
    ? { methodId: "devin-browser", _meta: { api_key: key } }
    : undefined;
}

export const devin: Preset = {
  protocol: "acp",
  command: "devin",
  args: ["acp"],
  asks: false,
  sandbox: {
    variables: () => ["DEVIN_*", "WINDSURF_API_KEY"],
    homes: (place) => [{ path: join(homeBy(place, "XDG_CONFIG_HOME", ".config"), "devin") }, { path: dataOf(place) }],
    hosts: () => ["server.codeium.com:443", "api.devin.ai:443"],
    startupHosts: ["unleash.codeium.com:443", "static.devin.ai:443"],
  },
  quirks: {
    startsFrom: [
      ".devin",
      ".cognition",
      ".cursor/mcp.json",
      ".vscode/mcp.json",
      ".zed/settings.json",
      "opencode.json",
      ".mcp.json",
      ".claude/settings.json",
      ".claude/settings.local.json",
    ],
    signIn: "run `devin auth login`, or set WINDSURF_API_KEY",
    // The terminals of Devin Desktop set this, and it then ignores its own sign-in.
    env: () => ({ ACP_BACKEND: undefined }),
    authenticate: withKey,
  },
};

import { join } from "node:path";
import { homeBy, inHome } from "./needs.ts";
import type { Preset } from "./preset.ts";

const REGIONS = ["us-east-1", "eu-central-1"];

export const kiro: Preset = {
  protocol: "acp",
  // `kiro-cli` only starts this one, and some of its builds fail to without a terminal.
  command: "kiro-cli-chat",
  fallbackCommand: "kiro-cli",
  args: ["acp"],
  asks: false,
  sandbox: {
    variables: () => ["KIRO_*", "KIRO_API_KEY"],
    homes: (place) => [
      { path: inHome(place, ".kiro"), keeps: ["sessions/"] },
      { path: join(homeBy(place, "XDG_DATA_HOME", ".local/share"), "kiro-cli") },
    ],
    hosts: () => [
      "prod.us-east-1.auth.desktop.kiro.dev:443",
      ...REGIONS.flatMap((region) => [
        `runtime.${region}.kiro.dev:443`,
        `management.${region}.kiro.dev:443`,
        `q.${region}.amazonaws.com:443`,
      ]),
    ],
  },
  quirks: {
    startsFrom: [".kiro/settings", ".kiro/agents", ".kiro/hooks"],
    signIn: "run `kiro-cli login`, or set KIRO_API_KEY",
  },
};

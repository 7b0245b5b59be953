import { homeBy } from "./needs.ts";
import type { Preset } from "./preset.ts";

export const junie: Preset = {
  protocol: "acp",
  command: "junie",
  args: ["--acp=true"],
  npmPackage: "@jetbrains/junie",
  asks: false,
  sandbox: {
    variables: () => ["JUNIE_*", "JUNIE_API_KEY"],
    homes: (place) => [{ path: homeBy(place, "JUNIE_HOME", ".junie"), keeps: ["sessions/"], scratch: ["logs"] }],
    hosts: () => [
      "junie.jetbrains.com:443",
      "api.jetbrains.ai:443",
      "ingrazzio-cloud-prod.labs.jb.gg:443",
      "oauth.account.jetbrains.com:443",
    ],
  },
  quirks: {
    startsFrom: [".junie/mcp", ".junie/config.json"],
    signIn: "run `junie`, or set JUNIE_API_KEY",
  },
};

import { join } from "node:path";
import { didYouMean } from "../../api/suggest.ts";
import { expandPath } from "../../home.ts";
import { installation } from "../../programs.ts";
import { type Command, usageError } from "../command.ts";
import { HOSTS } from "../setup/hosts.ts";
import { serverProgram } from "../setup/server-program.ts";

export const setup: Command = {
  name: "setup",
  args: ["HOST"],
  summary: "Print what connects an editor or agent",
  examples: Object.keys(HOSTS).map((name) => `agentctl setup ${name}`),
  async run({ args: [name = ""], output, destination }) {
    const names = Object.keys(HOSTS);
    const host = Object.hasOwn(HOSTS, name) ? HOSTS[name] : undefined;
    if (!host) throw usageError(`setup takes one of: ${names.join(", ")}.${didYouMean(name, names)}`);
    const { where, text } = host.connect(serverProgram(host.front, process.env, destination), {
      windows: process.platform === "win32",
      codexConfig: join(expandPath(process.env.CODEX_HOME || "~/.codex"), "config.toml"),
      plugin: join(installation, "plugin"),
    });
    if (Object.hasOwn(HOSTS, `${name}-plugin`))
      output.remark(
        `For the same tools with a skill that teaches their use, see \`agentctl setup ${name}-plugin\` instead.`,
      );
    output.remark(where);
    return { data: { host: name, where, text }, text };
  },
};

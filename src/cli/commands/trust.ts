import { revealed } from "../../text/safe.ts";
import type { Command } from "../command.ts";
import { columns } from "../terminal/columns.ts";

export const trust: Command = {
  name: "trust",
  args: [],
  summary: "Let this project's config grant rights",
  flags: { "dry-run": { help: "Only show what it would add" }, revoke: { help: "Withdraw the trust" } },
  examples: ["agentctl trust --dry-run", "agentctl trust"],
  async run(invocation) {
    invocation.refuseInsideTree("change what is trusted");
    const change = invocation.has("dry-run") ? "show" : invocation.has("revoke") ? "revoke" : "pin";
    const data = await invocation.administration.trust(change);
    const standing = data.trusted
      ? `It is trusted until it or one of its plugins changes (sha256 ${data.sha256.slice(0, 16)}…).`
      : "It is not trusted, so it can only tighten your settings.";
    const shown =
      change === "revoke"
        ? []
        : [`${data.file} sets ${data.adds.join(", ") || "nothing"}:`, data.text.replaceAll("\r\n", "\n").trim()];
    const ofConfig = data.sha256 === "" ? [] : [...shown, standing];
    const ofRoles = (data.roles ?? []).flatMap(({ name, file, text, trusted }) => [
      ...(change === "revoke" ? [] : [`${file} is the role ${name}:`, text.replaceAll("\r\n", "\n").trim()]),
      `The role ${name} is ${trusted ? "trusted until its file changes" : "not trusted"}.`,
    ]);
    return { data, text: revealed([...ofConfig, ...ofRoles].join("\n\n")) };
  },
};

export const pluginsList: Command = {
  name: "plugins list",
  args: [],
  summary: "Say which plugins load, and why not",
  examples: ["agentctl plugins list"],
  async run(invocation) {
    const data = await (await invocation.connect({ needsDaemon: false })).plugins();
    const rows = data.plugins.map(({ name, state, reason, agents }) => [name, state, reason ?? agents.join(", ")]);
    return { data, text: data.reason ?? columns([["PLUGIN", "STATE", "AGENTS, OR WHY NOT"], ...rows]) };
  },
};

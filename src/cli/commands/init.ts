import { NOBODY } from "../../../machines/domain/question.ts";
import { approvalGate } from "../../api/gate.ts";
import { TREE_SETTINGS, type TreeSettings } from "../../api/settings.ts";
import type { Initialised } from "../../diagnosis/init/init.ts";
import { revealed } from "../../text/safe.ts";
import type { Command } from "../command.ts";
import { terminalGate } from "../follow.ts";
import { checkLines } from "../remarks.ts";
import { flagsFor, readSettings } from "../setting-flags.ts";
import { openKeyboard } from "../terminal/keyboard.ts";

const SANDBOX_SETTINGS = { hosts: TREE_SETTINGS.hosts, passEnv: TREE_SETTINGS.passEnv };

function describe({ file, trusted, check, hosts, env }: Initialised): string {
  const lines = [
    `The check passes in a sandboxed worktree. ${file} has:`,
    `  check: ${check.command}`,
    hosts.length > 0 && `  sandbox.hosts: ${hosts.join(", ")}`,
    env.length > 0 && `  sandbox.env: ${env.join(", ")}`,
    trusted
      ? 'The file is trusted. Start work with `agentctl plan TODO.md --agent AGENT`, or `agentctl run AGENT "…" --unattended`.'
      : "The file was there before and is not trusted, so this does not count yet. Read it with `agentctl trust --dry-run`, then run `agentctl trust`.",
  ];
  return lines.flatMap((line) => (line ? revealed(line) : [])).join("\n");
}

export const init: Command = {
  name: "init",
  args: [],
  summary: "Prove this project's check, and write its config",
  flags: {
    check: { value: "COMMAND", help: "Default: the config's, or the project's usual one" },
    ...flagsFor(SANDBOX_SETTINGS),
    timeout: { value: "DURATION", help: "Stop the set-up or the check after this long" },
  },
  examples: ["agentctl init", 'agentctl init --check "make test" --env DATABASE_URL --host localhost:5432'],
  async run(invocation) {
    invocation.refuseInsideTree("write a project's config");
    const { output, destination } = invocation;
    const signal = invocation.interruption();
    // No journal knows of the worktree, so a terminal that closes must not leave it behind.
    process.once("SIGHUP", () => process.emit("SIGTERM", "SIGTERM"));
    const { initProject } = await import("../../diagnosis/init/init.ts");
    const terminal = openKeyboard(output, false);
    const { data, error } = await initProject(
      { userConfig: destination.home.configFile, configFile: destination.configFile },
      {
        cwd: process.cwd(),
        check: invocation.value("check"),
        timeout: invocation.value("timeout"),
        ...readSettings<Pick<TreeSettings, keyof typeof SANDBOX_SETTINGS>>(invocation, SANDBOX_SETTINGS),
        signal,
        warn: (text) => output.warn(text),
        watch(orchestrator) {
          const gate = terminal
            ? terminalGate(orchestrator, terminal)
            : approvalGate(orchestrator, NOBODY.there, () => "deny");
          return (event) => {
            output.event(event);
            if (event.type === "notice") output.remark(event.text);
            gate(event);
          };
        },
      },
    ).finally(() => terminal?.close());
    if (!error) return { data, text: describe(data) };
    if (data.check.rounds > 0) output.remark(checkLines({ ...data.check, before: undefined }));
    return { data, error };
  },
};

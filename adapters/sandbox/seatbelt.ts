// Written from sandbox-runtime's source and types. It has never been run on macOS.
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join, matchesGlob } from "node:path";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { AgentctlError } from "../../machines/domain/failure.ts";
import { isVisible, overlay, type PathRule, type PathRules, ruleAbove } from "../../machines/domain/sandbox.ts";
import type { Program } from "../process/launch.ts";
import { shellWords } from "../process/shell-words.ts";
import type { SandboxBackend, SandboxOrder } from "./backend.ts";
import { environmentInside } from "./environment.ts";
import { loopbackPortsIn } from "./loopback.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

/** A profile has no folder that forgets what is added. So such a folder is writable, but for the entries that it has. */
function withScratchWritable(rules: PathRules): PathRules {
  const added = rules.flatMap(({ path, scratch, signIn, why }): PathRule[] => {
    if (!scratch || !existsSync(path)) return [];
    const kept = readdirSync(path).filter(
      (name) => name !== signIn && !scratch.some((pattern) => matchesGlob(name, pattern)),
    );
    return [
      { path, access: "write", why },
      ...kept.map((name): PathRule => ({ path: join(path, name), access: "read", why })),
    ];
  });
  return overlay(
    added,
    rules.filter(({ scratch }) => !scratch),
  );
}

/** A profile can deny a name that does not exist, so it needs no placeholders. A private folder is only hidden. */
function profileOf(rules: PathRules) {
  const paths = (fits: (rule: PathRule, above: PathRule | undefined) => boolean | undefined): string[] =>
    rules.filter((rule) => fits(rule, ruleAbove(rules, rule))).map(({ path }) => path);
  return {
    readConfig: {
      denyOnly: [],
      literalDenyOnly: paths((rule) => !isVisible(rule)),
      literalAllowWithinDeny: paths((rule, above) => isVisible(rule) && above && !isVisible(above)),
    },
    writeConfig: {
      allowOnly: ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty"],
      literalAllowOnly: paths(({ access }) => access === "write"),
      denyWithinAllow: [],
      literalDenyWithinAllow: paths(({ access }, above) => access !== "write" && above?.access === "write"),
    },
  };
}

export function seatbeltProgram(program: Program, order: SandboxOrder, proxyPort: number): Program {
  const { policy, folder, socket } = order;
  const temporary = join(folder, "tmp");
  const rules = overlay(withScratchWritable(policy.paths), [{ path: temporary, access: "write", why: "temporary" }]);
  const env = environmentInside(program.env, rules, `http://127.0.0.1:${proxyPort}`, temporary);
  const line = wrapCommandWithSandboxMacOS({
    // The wrapper sets a temporary folder of its own.
    command: `TMPDIR=${shellWords([temporary])} exec ${shellWords([program.command, ...program.args])}`,
    binShell: "/bin/sh",
    needsNetworkRestriction: true,
    httpProxyPort: proxyPort,
    allowUnixSockets: socket === undefined ? [] : [socket],
    allowLocalPorts: loopbackPortsIn(policy.hosts).map(({ port }) => port),
    allowPty: true,
    ...profileOf(rules),
  });
  // The line begins with `env`, which runs outside.
  const outside = `PATH=/usr/bin:/bin exec ${line.replace(/^env /, `/usr/bin/env ${shellWords([`PATH=${env.PATH ?? ""}`])} `)}`;
  return { command: "/bin/sh", args: ["-c", outside], cwd: program.cwd, env };
}

export const seatbelt: SandboxBackend = {
  async probe() {
    if (existsSync(SANDBOX_EXEC)) return `${SANDBOX_EXEC} (untested)`;
    throw new AgentctlError("sandbox.unavailable", `This macOS has no ${SANDBOX_EXEC}, so nothing was started.`);
  },
  async open(order) {
    mkdirSync(join(order.folder, "tmp"));
    const server = createServer({ pauseOnConnect: true, allowHalfOpen: true }, order.serveProxy);
    await once(server.listen(0, "127.0.0.1"), "listening");
    const { port } = server.address() as AddressInfo;
    return { confine: (program) => seatbeltProgram(program, order, port), close: () => void server.close() };
  },
};

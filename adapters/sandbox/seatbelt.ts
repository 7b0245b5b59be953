// Written from sandbox-runtime's source and types. It has never been run on macOS.
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { homedir } from "node:os";
import { dirname, join, matchesGlob, relative } from "node:path";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { AgentctlError } from "../../machines/domain/failure.ts";
import {
  covers,
  isVisible,
  overlay,
  type PathRule,
  type PathRules,
  ruleAbove,
  ruleFor,
} from "../../machines/domain/sandbox.ts";
import type { Program } from "../process/launch.ts";
import { shellWords } from "../process/shell-words.ts";
import type { Environment } from "../process/which.ts";
import type { SandboxBackend, SandboxOrder } from "./backend.ts";
import { madeIn } from "./cache-layers.ts";
import { environmentInside, proxyVariables } from "./environment.ts";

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

/** Nothing can be laid over the real home. So HOME names a folder of ours, with a link to all that shows of the real one. */
function fillHome({ policy, files, layers }: SandboxOrder, real: string, own: string): void {
  const inOwn = (path: string): string => {
    const place = join(own, relative(real, path));
    mkdirSync(dirname(place), { recursive: true });
    return place;
  };
  const isFree = (path: string): boolean => covers(real, path) && !isVisible(ruleFor(policy.paths, dirname(path)));
  for (const rule of policy.paths.filter((one) => (one.cache ?? isVisible(one)) && isFree(one.path)))
    symlinkSync(rule.cache ? madeIn(layers.shared, rule.path) : rule.path, inOwn(rule.path));
  for (const [path, text] of Object.entries(files))
    if (isFree(path) && !isVisible(ruleFor(policy.paths, path))) writeFileSync(inOwn(path), text.replaceAll(real, own));
}

export function seatbeltProgram(program: Program, order: SandboxOrder, proxyPort: number): Program {
  const { policy, folder, socket } = order;
  const temporary = join(folder, "tmp");
  const realHome = realpathSync.native(program.env.HOME ?? homedir());
  // New for each process, since an earlier one may have left links there.
  const home = mkdtempSync(join(folder, "home-"));
  fillHome(order, realHome, home);
  const own = [temporary, home, order.layers.shared].map((path): PathRule => ({ path, access: "write", why: "home" }));
  const rules = overlay(withScratchWritable(policy.paths), own);
  const env: Environment = { ...environmentInside(program.env, proxyPort, policy, temporary), HOME: home };
  // The wrapper sets a temporary folder of its own, and sends private addresses past the proxy.
  const ours = Object.entries({ ...proxyVariables(program.env, proxyPort, policy), TMPDIR: temporary }).filter(
    ([name]) => /^(TMPDIR|no_proxy)$/i.test(name),
  );
  const line = wrapCommandWithSandboxMacOS({
    command: `${ours.map(([name, value]) => `${name}=${shellWords([value!])}`).join(" ")} exec ${shellWords([program.command, ...program.args])}`,
    binShell: "/bin/sh",
    needsNetworkRestriction: true,
    httpProxyPort: proxyPort,
    allowUnixSockets: socket === undefined ? [] : [socket],
    // A Mac has one loopback, so a test's own server cannot be told from any other.
    allowLocalBinding: true,
    allowPty: true,
    ...profileOf(rules),
  });
  // The line begins with `env`, which runs outside.
  const outside = `PATH=/usr/bin:/bin exec ${line.replace(/^env /, `/usr/bin/env ${shellWords([`PATH=${env.PATH ?? ""}`])} `)}`;
  return { command: "/bin/sh", args: ["-c", outside], cwd: program.cwd, env };
}

export const seatbelt: SandboxBackend = {
  async probe() {
    if (existsSync(SANDBOX_EXEC))
      return { program: `${SANDBOX_EXEC} (untested)`, whyNoNesting: "Seatbelt does not nest.", hasOverlays: false };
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

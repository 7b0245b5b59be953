import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer } from "node:net";
import { expect, onTestFinished } from "vitest";
import { shellWords } from "../../adapters/process/shell-words.ts";
import { needs } from "../support/needs.js";
import { test } from "../support/test.ts";
import { BIN, Workspace } from "../support/workspace.js";

/** An sshd on loopback with keys of its own, which runs one command as `host`. Returns the client's arguments. */
async function sshd(host, command) {
  needs("ssh", "ssh-keygen", "/usr/sbin/sshd");
  for (const name of ["host-key", "user-key"])
    execFileSync("ssh-keygen", ["-qt", "ed25519", "-N", "", "-f", host.path(name)]);
  const probe = createServer();
  await once(probe.listen(0, "127.0.0.1"), "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  // Run as root, it insists on this folder.
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true });
  const settings = [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${host.path("host-key")}`,
    `AuthorizedKeysFile ${host.path("user-key.pub")}`,
    `ForceCommand ${shellWords(["env", "-i", ...Object.entries(host.env).map((pair) => pair.join("=")), ...command])}`,
    "AuthenticationMethods publickey",
    "PermitUserRC no",
    "StrictModes no",
    "PidFile none",
  ];
  const server = spawn("/usr/sbin/sshd", ["-De", "-f", host.write("sshd_config", settings.join("\n"))], { env: {} });
  onTestFinished(() => void server.kill());
  let log = "";
  server.stderr.on("data", (text) => (log += text));
  await expect.poll(() => log).toContain("listening");
  const options = [
    "BatchMode=yes",
    "IdentitiesOnly=yes",
    "StrictHostKeyChecking=accept-new",
    `UserKnownHostsFile=${host.path("known")}`,
  ];
  return [
    "-F",
    "none",
    "-i",
    host.path("user-key"),
    "-p",
    String(port),
    ...options.map((option) => `-o${option}`),
    "127.0.0.1",
  ];
}

test("an agent behind ssh replies, asks, follows up, and stops when its connection dies", async ({ w }) => {
  const host = new Workspace();
  host.configure();
  onTestFinished(async () => expect(await host.dispose()).toEqual({ leftovers: [], violations: [] }));
  const args = await sshd(host, [process.execPath, BIN, "acp", "--cancel-on-exit"]);
  w.configure({ agents: { far: { command: "ssh", args } } });
  expect((await w.json("run", "far", [{ ask: "make" }], "--approve", "all")).data.reply).toBe("allow_once;");
  expect((await w.json("send", "far-1", [{ history: true }])).data.reply).toBe("2 prompts");

  await w.background("send", "far-1", [{ hang: true }]);
  await expect.poll(() => host.received("session/prompt")).toHaveLength(3);
  process.kill((await w.json("ps")).data.conversations[0].pid, "SIGKILL");
  await expect.poll(async () => (await host.json("ps", "--all")).data.jobs.at(-1).status).toBe("cancelled");
  await expect.poll(() => host.agentProcesses()).toEqual([]);
});

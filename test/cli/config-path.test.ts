import { closeSync, openSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { sharedPath } from "../../src/api/shared-path.ts";
import { connect, createOrchestrator } from "../../src/index.ts";
import { needs, needsLinux } from "../support/needs.js";
import { test } from "../support/test.ts";
import { BIN } from "../support/workspace.js";

const ASKING = JSON.stringify([{ ask: "make" }]);
const onLinux = test.extend({ w: ({ w }, use) => (needsLinux(), needs("bash"), use(w)) });

function denying(w) {
  const config = JSON.parse(readFileSync(join(w.home, "config.json"), "utf8"));
  return w.write("deny.json", JSON.stringify({ ...config, rules: [{ kind: "execute", action: "deny" }] }));
}

function descriptorOf(file) {
  const descriptor = openSync(file);
  onTestFinished(() => closeSync(descriptor));
  return descriptor;
}

const inShell = (w, line) =>
  w.start([ASKING], { program: ["bash", "-c", `"$0" "$1" run fake --approve all "$2" ${line}`, process.execPath, BIN] })
    .done;

onLinux("--config /dev/stdin is the file that the caller has there", async ({ w }) => {
  denying(w);
  expect((await inShell(w, "--config /dev/stdin < deny.json")).stdout).toBe("reject_once;\n");
});

test.for(["--config <(cat deny.json)", "--no-daemon --config /dev/stdin < <(cat deny.json)"])(
  "%s is refused",
  async (line, { w }) => {
    denying(w);
    expect(await inShell(w, line)).toMatchObject({ code: 2, stderr: expect.stringContaining("Save it as a file") });
    expect(await w.processes()).toEqual([]);
  },
);

onLinux("the library's config is the caller's file too", async ({ w }) => {
  await w.run("daemon", "start");
  await using agents = await connect({ home: w.home, config: `/dev/fd/${descriptorOf(denying(w))}` });
  const job = await agents.run({ agent: "fake", cwd: w.cwd, approve: "all", prompt: ASKING });
  expect((await job.wait()).reply).toBe("reject_once;");
  for (const open of [connect, createOrchestrator])
    await expect(open({ home: w.home, config: "/dev/fd/999" })).rejects.toMatchObject({ code: "config.invalid" });
});

onLinux("a path is resolved if any link along it is this process's own, and otherwise stays as it is", ({ w }) => {
  const file = denying(w);
  const link = (name, target) => (symlinkSync(target, w.path(name)), w.path(name));
  const [own, folder] = [descriptorOf(file), descriptorOf(w.cwd)];
  const perProcess = [
    `/proc/self/fd/${own}`,
    `/proc/thread-self/fd/${folder}/deny.json`,
    link("direct", `/dev/fd/${own}`),
    link("indirect", "direct"),
    join(link("descriptors", "/proc/self/fd"), String(own)),
    join(link("folder", `/dev/fd/${folder}`), "deny.json"),
  ];
  expect(perProcess.map((path) => sharedPath(path))).toEqual(perProcess.map(() => file));
  const ordinary = [file, link("plain", file), w.path("missing.json"), link("loop", "loop")];
  expect(ordinary.map((path) => sharedPath(path))).toEqual(ordinary);
  expect(() => sharedPath("/proc/self/status")).toThrow("Save it as a file");
});

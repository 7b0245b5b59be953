import { expect } from "vitest";
import { answersIn, nextIn } from "../support/inbox.ts";
import { needs } from "../support/needs.js";
import { asEachUser, confined, test, viaProxy, webServer } from "../support/sandbox.ts";
import { delegate } from "../support/test.ts";
import { BIN } from "../support/workspace.js";

/** A sandbox keeps 127.0.0.1 for itself. A program asks the proxy for any other address. */
const ELSEWHERE = "127.0.0.2";
const FORBIDDEN = expect.stringMatching(/^failed: .*403/);

asEachUser((testAsUser) => {
  testAsUser("a listed port of this machine is reached, and no other", async ({ w }) => {
    const [listed, other] = [await webServer(), await webServer()];
    w.configure({ sandbox: { hosts: [`localhost:${listed.port}`] } });
    const ownServer = `node -e 'http.createServer((_, r) => r.end("own")).listen(${other.port}, async () => { console.log(await (await fetch("http://localhost:${other.port}")).text()); process.exit() })' 2>/dev/null`;
    const commands = [
      `curl -sS localhost:${listed.port}`,
      viaProxy(`localhost:${listed.port}`),
      `curl -sS ${other.host}`,
      viaProxy(`localhost:${other.port}`),
      ownServer,
    ];
    const { data } = await confined(w, commands, "--approve", "all");
    expect(w.outputs()).toEqual(["served", "served", expect.stringContaining("Failed to connect"), FORBIDDEN, "own"]);
    expect([other.visits, await answersIn(w, data.id)]).toEqual([[], ["deny (unattended)"]]);
  });
});

test("an unlisted host is one approval that names who asks, also under all and with a rule for fetches", async ({
  w,
}) => {
  const site = await webServer(ELSEWHERE);
  w.configure({ rules: [{ kind: "fetch", action: "allow" }] });
  needs("curl");
  const twice = { sh: `curl -sS ${site.host} & curl -sS --proxytunnel ${site.host}; wait` };
  const id = await w.background("run", "fake", [delegate([twice, twice])], "--sandbox", "--approve", "all");
  const approval = await nextIn(w);
  expect([approval, site.visits]).toMatchObject([
    { kind: "fetch", host: site.host, summary: expect.stringContaining(`[fake-2 depth 2] connect to ${site.host}`) },
    [],
  ]);
  await w.run("approve", approval.id);
  await w.run("wait", id);
  expect([w.outputs(), await answersIn(w, id)]).toEqual([["servedserved", "servedserved"], ["allow (inbox)"]]);
});

test("an always holds for the task's other agents and later turns, and for that port alone", async ({ w }) => {
  const [site, other] = [await webServer(ELSEWHERE), await webServer(ELSEWHERE)];
  const id = await w.background("run", "fake", [{ sh: viaProxy(site.host) }], "--sandbox");
  await w.run("approve", (await nextIn(w)).id, "--always");
  await w.run("wait", id);
  await w.run("send", "fake-1", [delegate([{ sh: viaProxy(site.host) }, { sh: viaProxy(other.host) }])]);
  expect(w.outputs()).toEqual(["served", "served", FORBIDDEN]);
});

test.for([
  ["reads", [], "deny (mode reads)"],
  ["all", [{ kind: "fetch", action: "deny" }], "deny (rule fetch)"],
])(
  "under %s with the rules %j it is refused once, and the user is told the key",
  async ([mode, rules, answer], { w }) => {
    const site = await webServer(ELSEWHERE);
    w.configure({ rules });
    const { data } = await confined(w, [viaProxy(site.host), viaProxy(site.host)], "--approve", mode);
    expect([w.outputs(), await answersIn(w, data.id)]).toEqual([[FORBIDDEN, FORBIDDEN], [answer]]);
    expect((await w.run("logs", data.id)).stdout.replaceAll(/\s+/g, " ")).toContain(`{"hosts": ["${site.host}"]}`);
  },
);

test("a set-up and a check can ask, and a yes holds for each run of the check", async ({ w }) => {
  const site = await webServer(ELSEWHERE);
  w.repository();
  w.configure({ worktree: { setup: viaProxy(site.host) } });
  const id = await w.background(
    "run",
    "fake",
    [{ touch: "new" }],
    "--sandbox",
    "--worktree",
    "--check",
    viaProxy(site.host),
  );
  for (const asker of ["set-up", "check"]) {
    const approval = await nextIn(w);
    expect(approval.summary).toContain(`for its ${asker}`);
    await w.run("approve", approval.id);
  }
  expect((await w.json("wait", id)).data.check).toMatchObject({ passed: true, output: "served" });
});

test("a listed name that leads to this machine is no way to its services", async ({ w }) => {
  const name = "this-machine.test";
  const site = await webServer();
  w.configure({ sandbox: { hosts: [name] } });
  // Not every machine has such a name, so the daemon gets a hosts file of its own.
  const withHosts = [
    "bwrap",
    "--dev-bind",
    "/",
    "/",
    "--ro-bind",
    w.plant("hosts", `127.0.0.1 ${name}\n`),
    "/etc/hosts",
  ];
  await w.start(["daemon", "start"], { program: [...withHosts, process.execPath, BIN] }).done;
  const { data } = await confined(w, [
    viaProxy(`${name}:${site.port}`),
    viaProxy(`--proxytunnel ${name}:${site.port}`),
  ]);
  expect([w.outputs(), site.visits]).toEqual([[FORBIDDEN, FORBIDDEN], []]);
  expect((await w.run("logs", data.id)).stdout).toContain("leads to this machine");
});

test("the user's own proxy is the next hop, for an agent's own hosts and no other agent's", async ({ w }) => {
  const upstream = await webServer();
  w.env.HTTP_PROXY = `http://${upstream.host}`;
  w.configure({ agents: { lead: w.agent({}, { sandbox: { hosts: ["*.model.test"] } }) } });
  const fetching = { sh: viaProxy("http://api.model.test/v1") };
  await w.run("run", "lead", [fetching, delegate([fetching])], "--sandbox");
  expect([w.outputs(), upstream.visits]).toEqual([["served", FORBIDDEN], ["http://api.model.test/v1"]]);
});

test.for([
  ["localhost", "give its port"],
  ["https://example.com/", "no scheme or path"],
  ["*", '"*.name"'],
  ["5432", "only a port"],
  ["example.com:99999", "above 65535"],
])("the host %j is refused with the way to write it", async ([host, words], { w }) => {
  w.configure({ sandbox: { hosts: [host] } });
  expect((await w.json("run", "fake", "hi")).error).toMatchObject({
    code: "config.invalid",
    message: expect.stringContaining(words),
  });
});

import { execFileSync } from "node:child_process";
import { readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";

const withAgent = (w, options, entry, config) => w.configure({ agents: { fake: w.agent(options, entry) }, ...config });
const withTools = (w, config) => withAgent(w, {}, { clientTools: ["terminal", "files"] }, config);
const run = (w, script, mode = "all") => w.json("run", "fake", script, "--approve", mode);
const responses = (w, method) => w.log("called").flatMap(({ called, response }) => (called === method ? response : []));
const eventsOf = async (w, id) => (await w.json("logs", id)).data.events;
const pending = async (w) => (await w.json("approvals")).data.approvals;
const isAlive = async (w, file) => (await w.agentProcesses()).includes(Number(readFileSync(w.path(file), "utf8")));

/** Runs the script under `ask`, allows each request, and returns those that were put to the gate. */
async function allowAll(w, script) {
  const [id, asked] = [await w.background("run", "fake", script), []];
  await expect
    .poll(async () => {
      for (const approval of await pending(w)) {
        asked.push(approval);
        await w.run("approve", approval.id);
      }
      return (await w.json("result", id)).data?.status;
    })
    .toBe("completed");
  return asked;
}

describe("an agent's terminals", () => {
  test("are offered only to an agent that needs them", async ({ w }) => {
    expect((await run(w, [{ terminal: "touch x" }])).data.reply).toBe("Method not found: terminal/create;");
    withAgent(w, {}, { clientTools: ["terminal"] });
    await run(w, [{ client: "fs/read_text_file", path: w.write("a", "a") }]);
    const offered = w.received("initialize").map(
      ({
        params: {
          clientCapabilities: { terminal, fs },
        },
      }) => ({ terminal, fs }),
    );
    expect(offered).toEqual([{}, { terminal: true }]);
    expect([w.has("x"), responses(w, "fs/read_text_file")[0].error.code]).toEqual([false, -32601]);
  });

  test("run a line, or a program with its arguments, and the transcript has the result", async ({ w }) => {
    withTools(w);
    w.write("sub/marker");
    const { data } = await run(w, [
      { terminal: "echo a | tr a b; exit 3" },
      { terminal: "printf", args: ["%s", "$HOME; x"] },
      { terminal: "ls; echo $WORD", cwd: w.path("sub"), env: [{ name: "WORD", value: "given" }] },
      { terminal: "no-such-program", args: ["x"] },
      { terminal: "true", cwd: w.path("absent") },
      { terminal: "printf aé€", outputByteLimit: 4 },
    ]);
    expect(data.reply.replaceAll("\n\n", "")).toMatch(
      /^b\n;\$HOME; x;marker\ngiven\n;no-such-program could not be started.*\n;There is no directory .*absent.*;€;$/,
    );
    expect(responses(w, "terminal/wait_for_exit").map(({ exitCode }) => exitCode)).toEqual([3, 0, 0, 127, 0]);
    expect(responses(w, "terminal/output").map(({ truncated }) => truncated)).toEqual([
      false,
      false,
      false,
      false,
      true,
    ]);
    expect((await eventsOf(w, data.id)).find(({ rawOutput }) => rawOutput).rawOutput).toEqual({
      output: "b\n",
      exitCode: 3,
    });
  });

  test("are ruled on by their script, whichever shell is given it", async ({ w }) => {
    withTools(w, { rules: [{ kind: "execute", match: "touch", action: "deny" }] });
    const { data } = await run(w, [
      { terminal: "touch a" },
      { terminal: "/bin/sh", args: ["-c", "touch b"] },
      { terminal: "touch", args: ["c"] },
    ]);
    expect(data.reply).toBe("Not allowed: touch a;Not allowed: touch b;Not allowed: touch c;");
    expect(["a", "b", "c"].filter(w.has)).toEqual([]);
  });

  test("count as reading only with no variable that could run something else", async ({ w }) => {
    withTools(w);
    w.write("file");
    const ls = (name, value) => ({ terminal: "sh", args: ["-c", "ls"], env: [{ name, value }] });
    const { data } = await run(
      w,
      [ls("PAGER", "cat"), ls("BASH_ENV", "./x"), ls("GIT_PAGER", "./x"), { terminal: "ls", cwd: w.folder }],
      "reads",
    );
    expect(data.reply).toBe(`file\n;${"Not allowed: ls;".repeat(3)}`);
  });

  test("need no second yes for the command that was allowed, and do for any other", async ({ w }) => {
    withTools(w);
    const allowed = [
      { terminal: "touch b" },
      { terminal: "touch a", cwd: w.folder },
      { terminal: "touch a" },
      { terminal: "touch a" },
    ];
    const asked = await allowAll(w, [{ ask: "touch a", allowed }]);
    expect(asked.map(({ command, input }) => [command, input.cwd])).toEqual([
      ["touch a", undefined],
      ["touch b", w.cwd],
      ["touch a", w.folder],
      ["touch a", w.cwd],
    ]);
  });

  test("end with all that they started when the turn is cancelled, though the agent stays", async ({ w }) => {
    withTools(w);
    const line = "setsid sh -c 'echo $$ > 0; mv 0 away; exec sleep 600' & sleep 600";
    const id = await w.background("run", "fake", [{ terminal: line }], "--approve", "all");
    await expect.poll(() => w.has("away")).toBe(true);
    expect(await isAlive(w, "away")).toBe(true);
    await w.run("cancel", id);
    expect(await isAlive(w, "away")).toBe(false);
  });

  test("show in the transcript, also if the agent does not tell of them", async ({ w }) => {
    withTools(w);
    const { data } = await run(w, [
      { client: "terminal/create", command: "touch x" },
      { client: "terminal/wait_for_exit" },
    ]);
    expect((await w.run("logs", data.id)).stdout).toContain("For fake: touch x");
  });

  test("can be killed and then read, and are gone once released", async ({ w }) => {
    withTools(w);
    const then = ["kill", "output", "release", "output"].map((name) => ({ client: `terminal/${name}` }));
    await run(w, [
      { client: "terminal/create", command: "echo up; touch up; sleep 600" },
      { until: w.path("up") },
      ...then,
    ]);
    expect(responses(w, "terminal/output")).toEqual([
      { output: "up\n", truncated: false, exitStatus: { exitCode: null, signal: "SIGKILL" } },
      { error: { code: -32002, message: 'There is no terminal "terminal-1".' } },
    ]);
  });

  test("hold their job open if they outlast the turn", async ({ w }) => {
    withTools(w);
    const command = "until [ -e go ]; do sleep 0.02; done; touch done";
    const id = await w.background("run", "fake", [{ client: "terminal/create", command }], "--approve", "all");
    await expect.poll(async () => JSON.stringify((await w.json("result", id)).data)).toContain(`"${command}"`);
    w.write("go");
    expect([(await w.json("wait", id)).data.status, w.has("done")]).toEqual(["completed", true]);
  });

  test("are no stall while the agent waits for one", async ({ w }) => {
    withTools(w, { limits: { stallTimeout: "2s" } });
    const script = [{ client: "terminal/create", command: "sleep 600" }, { client: "terminal/wait_for_exit" }];
    const { error } = await w.json("run", "fake", script, "--approve", "all", "--timeout", "5s");
    expect(error.code).toBe("job.timeout");
  });

  test("go on working after a command has killed the process that runs them", async ({ w }) => {
    withTools(w);
    const { data } = await run(w, [{ terminal: "kill -9 $PPID; sleep 600" }, { terminal: "echo again" }]);
    expect(data.reply).toMatch(/^(There is no terminal|The process that runs).*;\s*again\n;$/);
  });

  test("can delegate within the tree", async ({ w }) => {
    withTools(w);
    const { data } = await run(w, [{ terminal: "agentctl run fake hello --output json" }]);
    expect(JSON.parse(data.reply.slice(0, -1)).data).toMatchObject({ reply: "hello", parent: data.id });
  });
});

describe("an agent's files", () => {
  const read = (path, more) => ({ client: "fs/read_text_file", path, ...more });
  const write = (path, content) => ({ client: "fs/write_text_file", path, content });
  const told = (w, method) => responses(w, method).map(({ content, error }) => error?.message ?? content ?? "done");

  test("are read as they were saved, or refused with the cause", async ({ w }) => {
    withTools(w);
    const text = "\uFEFFone\r\ntwo\r\nthree";
    execFileSync("mkfifo", [w.path("pipe")]);
    await run(w, [
      read(w.write("a", text)),
      read(w.path("a"), { line: 2, limit: 1 }),
      ...[w.write("latin", Buffer.from("é", "latin1")), w.path("absent"), w.path("pipe"), "a"].map((path) =>
        read(path),
      ),
    ]);
    const causes = ["is not UTF-8", "Resource not found", "it is a pipe", "must be an absolute path"];
    expect(told(w, "fs/read_text_file")).toEqual([
      text,
      "two\r\n",
      ...causes.map((cause) => expect.stringContaining(cause)),
    ]);
  });

  test("are written in place, and in new folders", async ({ w }) => {
    withTools(w);
    writeFileSync(w.path("run.sh"), "old", { mode: 0o750 });
    await run(w, [write(w.path("run.sh"), "new"), write(w.path("a/b/c"), "deep")], "edits");
    expect(["run.sh", "a/b/c"].map((name) => readFileSync(w.path(name), "utf8"))).toEqual(["new", "deep"]);
    expect(statSync(w.path("run.sh")).mode & 0o700).toBe(0o700);
  });

  test("are ruled on by where they really are", async ({ w }) => {
    withTools(w);
    writeFileSync(join(w.folder, "outside"), "private");
    symlinkSync(join(w.folder, "outside"), w.path("link"));
    await run(w, [read(w.path("link")), write(w.path("new"), "x"), read(w.write("inside", "open"))], "reads");
    expect([...told(w, "fs/read_text_file"), ...told(w, "fs/write_text_file")]).toEqual([
      `Not allowed: Read ${w.path("link")}`,
      "open",
      `Not allowed: Write ${w.path("new")}`,
    ]);
  });

  test("are shown as a diff at the gate, unless the edit was allowed already", async ({ w }) => {
    withTools(w);
    const [a, b] = [w.write("a", "old"), w.write("b", "old")];
    const ask = { title: "Edit a", kind: "edit", locations: [{ path: a }] };
    const asked = await allowAll(w, [{ ask, allowed: [write(a, "new"), write(b, "new")] }]);
    expect(asked).toMatchObject([{ paths: [a] }, { paths: [b], content: [{ oldText: "old", newText: "new" }] }]);
    expect([a, b].map((file) => readFileSync(file, "utf8"))).toEqual(["new", "new"]);
  });
});

describe("an agent that wants `authenticate`", () => {
  const tried = (w) => w.received("authenticate").map(({ params }) => params.methodId);

  test("gets a method that uses what is stored, also when it resumes", async ({ w }) => {
    w.useRealDaemon();
    withAgent(w, { auth: { "oauth-token": "hangs", cached_token: "works" } });
    const { data } = await w.json("run", "fake", "one");
    await w.run("daemon", "stop");
    expect((await w.json("send", data.conversation, "two")).data.reply).toBe("two");
    expect(tried(w)).toEqual(["cached_token", "cached_token"]);
  });

  test("gets none that may need a person, until its entry names one", async ({ w }) => {
    withAgent(w, { auth: { vendor_login: "works" } });
    expect((await w.json("run", "fake", "hi")).error).toMatchObject({
      code: "agent.auth_required",
      message: expect.stringContaining('"authMethod" of: vendor_login'),
    });
    expect(tried(w)).toEqual([]);
    withAgent(w, { auth: { vendor_login: "works" } }, { authMethod: "vendor_login" });
    expect((await w.json("run", "fake", "hi")).data.reply).toBe("hi");
  });

  test.for([
    ["typo", "No credentials for that method; its methods are: browser"],
    ["browser", "its sign-in waits for a person"],
  ])("is not signed in if the method %s does not do it", async ([authMethod, cause], { w }) => {
    const limits = authMethod === "browser" ? { startTimeout: "5s" } : {};
    withAgent(w, { auth: { browser: "hangs" } }, { authMethod }, { limits });
    expect((await w.json("run", "fake", "hi")).error).toMatchObject({
      code: "agent.auth_required",
      message: expect.stringContaining(cause),
    });
  });
});

describe("a model", () => {
  test.for(["listed", "both"])("is chosen in the older way, where models are %s", async (models, { w }) => {
    withAgent(w, { models });
    const { data } = await w.json("run", "fake", "one", "--model", "large");
    await w.json("send", data.conversation, "two");
    expect(w.received("session/set_model").map(({ params }) => params.modelId)).toEqual(["large"]);
    expect((await w.json("run", "fake", "hi", "--model", "huge")).error.message).toContain("It offers: small, large.");
  });

  test("is refused by an agent that offers none", async ({ w }) => {
    withAgent(w, { models: "none" });
    expect((await w.json("run", "fake", "hi", "--model", "large")).error.message).toContain(
      "offers no choice of model",
    );
  });
});

import { expect, test } from "vitest";
import { World } from "../support/world.ts";

const modeOf = (world, { id }) => world.supervisor.journal.jobs.get(id).settings.approve;

test("an agent can change the mode of its child's turn, and not beyond its own", async () => {
  await using world = await World.open();
  await world.run({ approve: "edits" });
  const lead = world.inside("fake-1");
  const child = await world.run({ approve: "none" }, lead);
  await lead.updateConversation("fake-2", { approve: "all" });
  expect(modeOf(world, child)).toBe("edits");
});

test("an agent cannot change the mode of a turn that the user gave its child", async () => {
  await using world = await World.open();
  await world.run({ approve: "all" });
  const lead = world.inside("fake-1");
  await world.run({}, lead);
  await world.rest(world.child("fake-2").finish());
  const users = await world.send("fake-2", { approve: "reads" });
  await expect(lead.updateConversation("fake-2", { approve: "all" })).rejects.toMatchObject({
    code: "conversation.busy",
  });
  expect(modeOf(world, users)).toBe("reads");
});

test("the user cannot lift a child's turn above its parent, or a host's above its server", async () => {
  await using world = await World.open();
  await world.run({ approve: "reads" });
  const child = await world.run({}, world.inside("fake-1"));
  const hosts = await world.run({ approve: "none" }, world.as({ mcp: { approve: "ask" } }));
  for (const id of ["fake-2", "fake-3"]) await world.user.updateConversation(id, { approve: "all" });
  expect([modeOf(world, child), modeOf(world, hosts)]).toEqual(["reads", "ask"]);
});

test("a queued turn and a subagent follow, and the turn's denials stay on show", async () => {
  await using world = await World.open();
  await world.run({ approve: "none" });
  const root = world.child("fake-1");
  expect(await root.ask()).toBe("deny");
  const [attached, ended] = [Promise.withResolvers(), Promise.withResolvers()];
  const cancel = () => ended.resolve({ status: "completed" });
  await root.host.subagent({
    title: "helper",
    prompt: "help",
    ended: ended.promise,
    attach: attached.resolve,
    quietFor: () => 0,
    cancel,
  });
  const helper = await attached.promise;
  expect((await world.user.updateConversation("fake-1", { approve: "all" })).denials).toHaveLength(1);
  expect(
    await helper.ask({ kind: "execute", title: "make", command: "make", paths: [], input: null, content: [] }),
  ).toBe("allow");
  const queued = await world.send("fake-1", { onBusy: "queue" });
  await world.user.updateConversation("fake-1", { approve: "reads" });
  expect(modeOf(world, queued)).toBe("reads");
});

test("a child's conversation follows its parent's tighter mode, and back up to the one that it was given", async () => {
  await using world = await World.open();
  await world.run({ approve: "all" });
  await world.run({ approve: "edits" }, world.inside("fake-1"));
  const shownAfter = async (approve) => {
    await world.user.updateConversation("fake-1", { approve });
    return (await world.user.conversation("fake-2")).approve;
  };
  expect([await shownAfter("reads"), await shownAfter("all")]).toEqual(["reads", "edits"]);
});

test("the user is told of a child's check that a tighter mode does not take back", async () => {
  await using world = await World.open();
  await world.run({ approve: "all" });
  const child = await world.run({ check: "true" }, world.inside("fake-1"));
  await world.user.updateConversation("fake-1", { approve: "reads" });
  expect(await world.events(child.id)).toContainEqual(
    expect.objectContaining({ about: "mode", text: expect.stringContaining("still runs: true") }),
  );
});

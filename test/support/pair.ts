import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect } from "vitest";
import { test as base } from "./test.ts";
import { Workspace } from "./workspace.js";

/** A wire to this port that a test can cut. Its `mode` is `open`, `down`, or `deaf`, which drops the answers. */
async function wireTo(port) {
  const sockets = new Set();
  const wire = { mode: "open", cut: () => sockets.forEach((socket) => socket.destroy()) };
  const server = createServer((near) => {
    if (wire.mode === "down") return void near.destroy();
    const far = connect(port, "127.0.0.1");
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
    near.on("close", () => far.destroy()).pipe(far);
    far.on("close", () => near.end());
    if (wire.mode === "deaf") far.once("data", () => near.destroy());
    else far.pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(wire, {
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => (wire.cut(), server.close()),
  });
}

/** Adds `host`: a second user, whose scripted agent `w` has as the remote agent `far`. */
export const test = base.extend({
  async host({ w }, use) {
    const host = new Workspace();
    host.configure({ agents: { other: host.agent() } });
    host.url = (await host.json("web", "--port", "0")).data.url;
    host.token = (await host.json("tokens", "create", "laptop", "--agent", "fake")).data.token;
    host.wire = await wireTo(Number(new URL(host.url).port));
    host.addAs = (name, ...flags) =>
      w.start(
        [
          "agents",
          "add",
          name,
          "--protocol",
          "remote",
          "--url",
          host.wire.url,
          "--remote-agent",
          "fake",
          "--credential-stdin",
          ...flags,
        ],
        { input: host.token },
      ).done;
    expect(await host.addAs("far")).toMatchObject({ code: 0, stderr: expect.stringContaining("Pinned") });
    await use(host);
    host.wire.close();
    expect(await host.dispose()).toEqual({ leftovers: [], violations: [] });
  },
});

import { expect } from "vitest";
import { test as base } from "./test.ts";
import { wireTo } from "./wire.ts";
import { Workspace } from "./workspace.js";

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

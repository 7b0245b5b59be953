import { expect } from "vitest";
import { test as base } from "./test.ts";
import { wireTo } from "./wire.ts";

/** Adds `host`: a second user, in a workspace of the same kind, whose scripted agent `w` has as the remote agent `far`. */
export const withHost = (alone) =>
  alone.extend({
    async host({ w }, use) {
      const host = new w.constructor();
      if (w.daemonInProcess === false) host.useRealDaemon();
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

export const test = withHost(base);

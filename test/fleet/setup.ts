import { expect } from "vitest";
import { test as base } from "../support/test.ts";
import { wireTo } from "../support/wire.ts";
import { Machine, PEERS, Server } from "./fleet.js";

let pools = 0;

/** Adds `fleet`: a pool of its own, which `w` has as the agent `far`. The tests of a file share a server. */
export const test = base.extend({
  server: [
    // oxlint-disable-next-line no-empty-pattern
    async ({}, use) => {
      const server = await new Server().start();
      await use(server);
      await server.dispose();
    },
    { scope: "file" },
  ],

  async fleet({ w, server }, use) {
    const [pool, machines, wires] = [`pool-${++pools}`, [], []];
    Object.assign(w.env, PEERS);
    const fleet = {
      pool,
      configure: (entry = {}, rest = {}) =>
        w.configure({
          ...rest,
          agents: { far: { protocol: "temporal", address: server.address, pool, agent: "fake", ...entry } },
        }),
      machine: () => machines[machines.push(new Machine()) - 1],
      worker: (capacity = 2, ...flags) => fleet.machine().serve(server.address, pool, capacity, ...flags),
      wire: async () => wires[wires.push(await wireTo(server.port)) - 1],
    };
    fleet.configure();
    await use(fleet);
    for (const machine of machines) {
      await machine.stop("SIGKILL");
      await expect.poll(() => machine.processes()).toEqual([]);
      expect(await machine.dispose()).toEqual({ leftovers: [], violations: [] });
    }
    for (const wire of wires) wire.close();
  },
});

export const job = async (w, id) => (await w.json("result", id)).data;
export const until = (w, id, wanted) => expect.poll(() => job(w, id)).toMatchObject(wanted);
export const waitsFor = (w, id, text) =>
  until(w, id, { status: "queued", now: { waitingFor: expect.stringContaining(text) } });

export async function question(w) {
  await expect.poll(async () => (await w.json("approvals")).data.approvals).not.toEqual([]);
  return (await w.json("approvals")).data.approvals[0];
}

import { PassThrough } from "node:stream";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { LineTooLong, splitLines } from "../../adapters/wire/lines.ts";
import { parseMessage } from "../../adapters/wire/message.ts";
import { Peer, PeerClosed } from "../../adapters/wire/peer.ts";

const seeded = { seed: 1, numRuns: 300 };

test("lines come out the same however the bytes are split", async () => {
  const line = fc.string({ unit: "binary" }).map((text) => text.replaceAll("\n", "\u2028"));
  const property = fc.property(fc.array(line), fc.array(fc.nat(200)), (sent, cuts) => {
    const bytes = Buffer.from(sent.map((text) => `${text}\n`).join(""));
    const received = [];
    const feed = splitLines((text) => received.push(text), Infinity);
    const edges = [0, ...cuts.toSorted((a, b) => a - b), Infinity];
    for (let index = 1; index < edges.length; index++) feed(bytes.subarray(edges[index - 1], edges[index]));
    expect(received).toEqual(sent);
  });
  await fc.assert(property, seeded);
});

test("lines past the limit can be skipped, wherever the bytes are split", async () => {
  const property = fc.property(
    fc.array(fc.stringMatching(/^\w{0,12}$/)),
    fc.integer({ min: 1, max: 20 }),
    (sent, size) => {
      const bytes = Buffer.from(sent.map((text) => `${text}\n`).join(""));
      const received = [];
      const feed = splitLines(
        (text) => received.push(text),
        6,
        () => received.push(null),
      );
      for (let start = 0; start < bytes.length; start += size) feed(bytes.subarray(start, start + size));
      expect(received).toEqual(sent.map((text) => (text.length > 6 ? null : text)));
    },
  );
  await fc.assert(property, seeded);
});

test.each([[["12345\n"]], [["123", "45\n"]], [["123", "45"]]])(
  "a line past the limit is refused, arriving as %j",
  (chunks) => {
    const feedAll = (limit) => chunks.map((chunk) => Buffer.from(chunk)).forEach(splitLines(() => {}, limit));
    expect(() => feedAll(4)).toThrow(LineTooLong);
    expect(() => feedAll(5)).not.toThrow();
  },
);

test("any line is a message or junk, never a crash", async () => {
  const field = fc.oneof(fc.jsonValue(), fc.constant({ toString: 1, message: { toString: 1 } }));
  const almost = fc.record(
    { jsonrpc: fc.constant("2.0"), id: field, method: field, error: field, result: field },
    { requiredKeys: ["jsonrpc"] },
  );
  const line = fc.oneof(
    fc.string(),
    fc.json(),
    almost.map((value) => JSON.stringify(value)),
  );
  const kinds = new Set((await fc.sample(line, { seed: 1, numRuns: 2000 })).map((text) => parseMessage(text).kind));
  expect(kinds).toEqual(new Set(["request", "notification", "response", "junk"]));
});

test("a withdrawn request aborts its handler, and the end of input fails what still waits", async () => {
  const [there, back] = [new PassThrough(), new PassThrough()];
  const withdrawal = { method: "withdraw", answered: false };
  const signals = [];
  const server = new Peer({
    input: there,
    output: back,
    withdrawal,
    onRequest: (_, __, signal) => new Promise(() => signals.push(signal)),
  });
  const client = new Peer({ input: back, output: there, withdrawal });
  const controller = new AbortController();
  const [withdrawn, waiting] = [client.request("a", {}, controller.signal), client.request("b", {})];
  controller.abort(new Error("Enough"));
  await expect(withdrawn).rejects.toThrow("Enough");
  there.end();
  await server.closed;
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, false]);
  back.end();
  await expect(waiting).rejects.toThrow(PeerClosed);
});

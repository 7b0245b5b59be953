import { hash } from "node:crypto";
import { expect } from "vitest";
import { canonical } from "../../adapters/receipts/signature.ts";
import { verify } from "../../src/api/verify.ts";
import { host } from "../support/mcp.ts";
import { delegate, lines, test } from "../support/test.ts";

/** The value with one of its leaves changed, for each leaf. */
function* forgeries(value) {
  if (value === null || typeof value !== "object") return yield typeof value === "number" ? value + 1 : `${value}A`;
  yield Array.isArray(value) ? [...value, 0] : { ...value, added: 0 };
  for (const key of Object.keys(value))
    for (const leaf of forgeries(value[key])) yield Object.assign(structuredClone(value), { [key]: leaf });
}

test("canonical JSON sorts by UTF-16 unit, and writes numbers as ECMAScript does", () => {
  expect(canonical({ "\ufb33": -0, "😀": 1e21, 10: 1e-7, 9: "\u001f/é", a: [4.5, null] })).toBe(
    '{"10":1e-7,"9":"\\u001f/é","a":[4.5,null],"😀":1e+21,"\ufb33":0}',
  );
});

test("a receipt tells of the whole tree, survives reformatting, and fails on any change", async ({ w }) => {
  const { id } = (
    await w.json("run", "fake", [{ say: "\u009b\u202e😀" }, delegate([{ ask: "make" }])], "--approve", "reads")
  ).data;
  const { stdout: text } = await w.run("receipt", id);
  const receipt = JSON.parse(text);
  const own = lines((await w.run("export", id, "--format", "jsonl")).stdout).filter(({ job }) => job === id);
  expect(receipt).toMatchObject({
    job: id,
    agent: "fake",
    outcome: { status: "completed" },
    transcript: { sha256: hash("sha256", own.map((event) => `${canonical(event)}\n`).join("")) },
    children: [{ approvals: [{ answer: "deny", answeredBy: "mode reads" }] }],
  });
  const call = await host(w);
  for (const input of [{ job: id }, { receipt: text }])
    expect((await call("agent_verify", input)).structuredContent).toMatchObject({
      valid: true,
      signer: receipt.signer,
    });
  await call.client.close();
  await w.run("daemon", "stop");

  const check = (content, ...flags) => w.run("verify", w.write("receipt.json", content), ...flags);
  const reordered = JSON.stringify(Object.fromEntries(Object.entries(receipt).reverse()), null, "\t").replaceAll(
    "\n",
    "\r\n",
  );
  for (const content of [text, reordered, Buffer.from(`\ufeff${text}`, "utf16le")])
    expect(await check(content, "--key", receipt.signer)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(receipt.signer),
    });
  for (const content of ["", "[]", text.slice(0, 99), text.replace("{", '{"agent": "other",')])
    expect((await check(content)).code).toBe(1);
  expect((await check(text, "--key", `ed25519:${"A".repeat(43)}`)).code).toBe(1);
  expect((await w.json("daemon", "status")).data.running).toBe(false);

  const forged = [...forgeries(receipt)];
  expect([forged.length > 50, forged.filter((copy) => verify(copy).valid)]).toEqual([true, []]);
});

test("a job has no receipt until it has settled", async ({ w }) => {
  expect((await w.run("receipt", await w.background("run", "fake", [{ hang: true }]))).code).toBe(4);
});

import { readFileSync } from "node:fs";
import { decodeText } from "../../../adapters/files/decode-text.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import { expandPath } from "../../home.ts";
import { oneLine } from "../../text/safe.ts";
import { type Command, usageError } from "../command.ts";

/** Escapes what a terminal would act on, and the value stays the same. */
const printable = (value: unknown): string =>
  JSON.stringify(value, null, 2).replace(/[^\n -~]/g, (unit) =>
    /[\p{L}\p{N}\p{P}]/u.test(unit) ? unit : `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

export const receipt: Command = {
  name: "receipt",
  args: ["JOB"],
  summary: "Print a signed account of an ended job",
  examples: ["agentctl receipt job-3f2a > receipt.json"],
  async run(invocation) {
    const data = await (await invocation.connect()).receipt(invocation.args[0]!);
    return { data, text: printable(data) };
  },
};

function readReceipt(file: string): string {
  try {
    return decodeText(readFileSync(file === "-" ? 0 : expandPath(file))) ?? "";
  } catch (error) {
    throw usageError(`${file} cannot be read (${messageOf(error)}).`);
  }
}

export const verify: Command = {
  name: "verify",
  args: ["FILE"],
  summary: "Check a receipt, and name its signer",
  flags: { key: { value: "PUBLIC", help: "The signer that it must have: ed25519:…" } },
  examples: ["agentctl verify receipt.json"],
  async run(invocation) {
    const key = invocation.value("key");
    const data = (await import("../../api/verify.ts")).verify(readReceipt(invocation.args[0]!), key);
    if (!data.valid)
      return { data, error: { code: "receipt.invalid", message: `This receipt does not hold: ${data.problem}.` } };
    if (key === undefined) invocation.output.remark("Anyone can make a key. Give the one that you expect with --key.");
    return { data, text: `The receipt for ${oneLine(String(data.job), 80)} is as ${data.signer} signed it.` };
  },
};

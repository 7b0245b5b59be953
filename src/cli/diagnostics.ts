import type { Diagnostic } from "../api/diagnostic.ts";
import { harmless } from "../text/safe.ts";
import type { Result } from "./command.ts";
import type { Output } from "./output.ts";

const LABELS = { passed: "pass", failed: "FAIL", skipped: "skip" } as const;

/** Prints each check as it is made, and then the tally. */
export async function showDiagnostics(output: Output, source: AsyncIterable<Diagnostic>): Promise<Result> {
  const checks: Diagnostic[] = [];
  for await (const check of source) {
    const { status, name, detail, fix } = check;
    checks.push(check);
    output.event({ type: "check", ...check });
    const line = `${LABELS[status]}  ${name}: ${detail}${fix ? `\nfix: ${fix}` : ""}`.replaceAll("\n", "\n      ");
    if (output.format === "text") process.stdout.write(`${harmless(line)}\n`);
  }
  const having = (status: Diagnostic["status"]): Diagnostic[] => checks.filter((check) => check.status === status);
  const [passed, failed, skipped] = [having("passed").length, having("failed").length, having("skipped").length];
  const message = `These checks failed: ${having("failed")
    .map(({ name }) => name)
    .join(", ")}.`;
  return {
    data: { checks, passed, failed, skipped },
    text: `${passed} passed, ${failed} failed, ${skipped} skipped`,
    // The lines above have said it, and the tally should stay the last.
    error: failed > 0 && output.format !== "text" ? { code: "check.failed", message } : undefined,
    exit: failed > 0 ? 1 : 0,
  };
}

import { oneLine } from "../../text/safe.ts";
import { type Command, usageError } from "../command.ts";

export const search: Command = {
  name: "search",
  args: ["TEXT..."],
  summary: "Find past work",
  flags: { limit: { value: "N", help: "The most jobs to list (default 20)" } },
  examples: ['agentctl search "rate limiter"'],
  async run(invocation) {
    const matches = await (
      await invocation.connect()
    ).search(invocation.args.join(" "), { limit: invocation.count("limit") });
    const entries = matches.map(
      ({ job, conversation, status, createdAt, in: place, excerpt }) =>
        `${job}  ${conversation}  ${status}  ${createdAt.slice(0, 10)}\n  ${place}: ${oneLine(excerpt, 200)}`,
    );
    return { data: { matches }, text: entries.join("\n") || "No prompt, reply, tool or error has that text." };
  },
};

export const exportTree: Command = {
  name: "export",
  args: ["JOB|CONVERSATION"],
  summary: "Write a tree's transcript to stdout",
  flags: { format: { value: "FORMAT", help: "md (default) or jsonl" } },
  examples: ["agentctl export claude-1 > review.md", "agentctl export job-3f2a --format jsonl"],
  async run(invocation) {
    const { output, args } = invocation;
    const format = invocation.value("format") ?? "md";
    if (format !== "md" && format !== "jsonl") throw usageError(`--format takes md or jsonl, not "${format}".`);
    const parts = (await invocation.connect()).export(args[0]!, format);
    if (output.format !== "text") return { data: { format, text: (await Array.fromAsync(parts)).join("") } };
    for await (const part of parts) {
      process.stdout.write(part);
      await output.drained();
    }
    return {};
  },
};

import type { Event } from "../../../machines/domain/events.ts";
import { type Command, usageError } from "../command.ts";
import type { Invocation } from "../invocation.ts";
import { Progress } from "../terminal/progress.ts";
import { Screen } from "../terminal/screen.ts";

export function wantsToFollow(invocation: Invocation): boolean {
  if (invocation.has("follow") && invocation.output.format === "json") {
    throw usageError("--output json prints one object at the end, so it cannot go with --follow. Use --output jsonl.");
  }
  return invocation.has("follow");
}

export const logs: Command = {
  name: "logs",
  args: ["JOB|CONVERSATION"],
  summary: "Print the transcript of a whole subtree",
  flags: {
    follow: { short: "f", help: "Go on until the job or conversation is over" },
    after: { value: "SEQ", help: "Only events after this one" },
  },
  examples: ["agentctl logs claude-1", "agentctl logs job-3f2a --follow --output jsonl"],
  async run(invocation) {
    const { output } = invocation;
    const options = {
      follow: wantsToFollow(invocation),
      after: invocation.count("after") ?? 0,
      signal: invocation.interruption(),
    };
    const orchestrator = await invocation.connect();
    const progress = output.format === "text" ? new Progress(new Screen(process.stdout)) : undefined;
    const events: Event[] = [];
    let seq = options.after;
    try {
      for await (const event of orchestrator.events(invocation.args[0]!, options)) {
        if (output.format === "json") events.push(event);
        output.event(event);
        progress?.show(event);
        seq = event.seq;
        await output.drained();
      }
    } finally {
      progress?.end();
    }
    return { data: output.format === "json" ? { events, seq } : { seq } };
  },
};

// node examples/review.ts claude codex
// Each agent reviews the uncommitted change, side by side and read-only. The first then merges what they found.
import { createOrchestrator } from "agentctl";

const reviewers = process.argv.slice(2);
await using agents = await createOrchestrator({ config: true, approve: "reads" });

const started = await Promise.all(
  reviewers.map((agent) => agents.run({ agent, prompt: "Review the uncommitted change. List only real faults." })),
);
const reviews = await agents.wait(started.map(({ id }) => id));
for (const { agent, error } of reviews) if (error) console.error(`${agent}: ${error.message}`);

const good = reviews.filter(({ status }) => status === "completed");
if (!good[0]) throw new Error("No review came back. Name agents that are installed, as in: review.ts claude codex");
const findings = good.map(({ agent, reply }) => `## ${agent}\n${reply}`).join("\n\n");
const merging = await agents.send(good[0].conversation, {
  prompt: `Merge these reviews into one list, worst first.\n\n${findings}`,
});

const merged = await merging.wait();
if (merged.error) throw new Error(merged.error.message);
console.log(merged.reply);

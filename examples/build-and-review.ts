// node examples/build-and-review.ts claude codex "Add a --json flag"
// One agent builds and another reviews, until the reviewer is content or three rounds have passed.
import { createOrchestrator, type JobHandle } from "agentctl";

const [builder = "claude", reviewer = "codex", task = "Fix the failing tests"] = process.argv.slice(2);
const schema = {
  type: "object",
  properties: { faults: { type: "array", items: { type: "string" } } },
  required: ["faults"],
};

await using agents = await createOrchestrator({
  config: true,
  rules: [{ kind: "edit", match: "**", action: "allow" }],
});

async function outputOf(starting: Promise<JobHandle>): Promise<unknown> {
  const { error, output } = await (await starting).wait();
  if (error) throw new Error(error.message);
  return output;
}

const { id: building } = await agents.createConversation({ agent: builder });
let prompt = task;
process.exitCode = 1;
for (let round = 1; round <= 3 && process.exitCode !== 0; round++) {
  await outputOf(agents.send(building, { prompt }));
  // A new reviewer each time, so that it judges the change and not its own last remarks.
  const review = agents.run({
    agent: reviewer,
    prompt: `Review the uncommitted change. Its task: ${task}`,
    approve: "reads",
    schema,
    close: true,
  });
  const { faults } = (await outputOf(review)) as { faults: string[] };
  console.log(`Round ${round}: ${faults.join("; ") || "no faults"}`);
  prompt = `Fix these faults:\n${faults.join("\n")}`;
  if (faults.length === 0) process.exitCode = 0;
}

// node examples/gate.ts claude "Fix the failing tests"
// A gate with a memory: the tree may run five commands, only its root may edit, and all else is denied.
import { type Approval, createOrchestrator } from "agentctl";

const [agent = "claude", prompt = "Fix the failing tests"] = process.argv.slice(2);
let commandsLeft = 5;

function onApproval({ kind, depth, summary }: Approval): "allow" | "deny" {
  const allowed = kind === "execute" ? commandsLeft-- > 0 : kind === "edit" && depth === 1;
  // The summary is an agent's text, so it is quoted before a terminal sees it.
  console.error(`${allowed ? "allowed" : "denied"} ${JSON.stringify(summary)}`);
  return allowed ? "allow" : "deny";
}

await using agents = await createOrchestrator({ config: true, onApproval });
const { status, denied } = await (await agents.run({ agent, prompt })).wait();
console.log(`${status}, with ${denied} denied`);
process.exitCode = status === "completed" ? 0 : 1;

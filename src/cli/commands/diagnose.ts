import type { Command } from "../command.ts";
import { showDiagnostics } from "../diagnostics.ts";

export const agentsTest: Command = {
  name: "agents test",
  args: ["NAME"],
  summary: "Check an agent with a few short turns",
  flags: {
    timeout: { value: "DURATION", help: "The longest that each turn may take (default 2m)" },
    yes: { short: "y", help: "Agree to the agent's price" },
  },
  examples: ["agentctl agents test mine"],
  async run(invocation) {
    invocation.refuseInsideTree("test agents");
    const options = {
      timeout: invocation.value("timeout"),
      confirmCost: invocation.has("yes"),
      signal: invocation.interruption(),
    };
    return showDiagnostics(invocation.output, invocation.administration.testAgent(invocation.args[0]!, options));
  },
};

export const doctor: Command = {
  name: "doctor",
  args: [],
  summary: "Check the set-up and say how to mend it",
  examples: ["agentctl doctor"],
  run: ({ output, administration }) => showDiagnostics(output, administration.doctor()),
};

import { showChecks } from "../checklist.ts";
import type { Command } from "../command.ts";
import { namedAgent } from "./agents.ts";

export const agentsTest: Command = {
  name: "agents test",
  args: ["NAME"],
  summary: "Check an agent with a few short turns",
  flags: { timeout: { value: "DURATION", help: "The longest that each turn may take (default 2m)" } },
  examples: ["agentctl agents test mine"],
  async run(invocation) {
    invocation.refuseInsideTree("test agents");
    const agent = await namedAgent(invocation);
    const { conformance } = await import("../../checks/conformance.ts");
    const options = { timeout: invocation.value("timeout") ?? "2m", signal: invocation.interruption() };
    return showChecks(invocation.output, conformance(agent, invocation.destination, options));
  },
};

export const doctor: Command = {
  name: "doctor",
  args: [],
  summary: "Check the set-up and say how to mend it",
  examples: ["agentctl doctor"],
  async run(invocation) {
    const { examine } = await import("../../checks/doctor.ts");
    return showChecks(invocation.output, examine(invocation.destination));
  },
};

// node examples/adapter.ts "echo hello" "sleep 600"
// An adapter that makes a shell an agent. Each prompt is a command, which needs approval and has two seconds.
import { type Adapter, createOrchestrator } from "agentctl";

const shell: Adapter = {
  resumes: true,
  start: ({ spawn }) => ({
    async prompt({ prompt, ask, say, signal }) {
      if (!(await ask({ kind: "execute", title: prompt }))) return "That was not allowed.";
      const { stdin, stdout, exited } = spawn("sh", ["-c", prompt]);
      stdin.end();
      stdout.setEncoding("utf8").on("data", say);
      // It is enough to stop waiting: the supervisor ends the process, and all that it has started.
      const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
      const ending = await Promise.race([exited, stopped]);
      if (ending !== "exited with code 0") throw new Error(`The command ${String(ending)}.`);
      return undefined;
    },
  }),
};

await using agents = await createOrchestrator({ agents: { shell: { adapter: shell } }, approve: "all" });
for (const prompt of process.argv.slice(2)) {
  const { status, reply } = await (await agents.run({ agent: "shell", prompt, timeout: "2s" })).wait();
  console.log(`${status}: ${reply.trim()}`);
}

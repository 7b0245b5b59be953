import { DURATION_FORMS, parseDuration } from "../../../machines/domain/duration.ts";
import { expandPath } from "../../home.ts";
import { type Command, usageError } from "../command.ts";
import { accessFrom, TEMPORAL_FLAGS } from "../temporal-flags.ts";

export const worker: Command = {
  name: "worker",
  args: [],
  summary: "Take jobs from a pool in Temporal",
  flags: {
    temporal: { value: "ADDRESS", help: "Temporal's HOST:PORT (required)" },
    pool: { value: "NAME", help: "The pool to serve (required)" },
    capacity: { value: "N", help: "Trees at a time (default: 4)" },
    agent: { value: "AGENT", repeats: true, help: "One that jobs may use (default: all installed)" },
    dir: { value: "DIR", repeats: true, help: "One that jobs may work in (default: this one)" },
    sandbox: { help: "Confine every job, asked for or not" },
    keep: { value: "DURATION", help: "Keep unused conversations this long (default: 7d)" },
    ...TEMPORAL_FLAGS,
    "credential-file": { value: "FILE", help: "Temporal's API key, in a file for you alone" },
    "credential-env": { value: "NAME", help: "Or in this variable" },
  },
  examples: [
    "agentctl worker --temporal localhost:7233 --pool ci --capacity 8",
    "agentctl worker --temporal $ADDRESS --pool ci --credential-env TEMPORAL_KEY",
  ],
  async run(invocation) {
    invocation.refuseInsideTree("start a worker");
    const [address, pool, file, env, keep = "7d"] = [
      "temporal",
      "pool",
      "credential-file",
      "credential-env",
      "keep",
    ].map((flag) => invocation.value(flag));
    const capacity = invocation.count("capacity") ?? 4;
    if (address === undefined || pool === undefined)
      throw usageError("A worker needs --temporal ADDRESS and --pool NAME.");
    if (capacity < 1) throw usageError("--capacity must be at least 1.");
    if (!parseDuration(keep)) throw usageError(`--keep: "${keep}" is not a duration: ${DURATION_FORMS}.`);
    const credential = (file ?? env) === undefined ? undefined : { file: file && expandPath(file), env };
    // Those of Temporal's dependencies, about which the user can do nothing.
    process.noDeprecation = true;
    // The worker hears the first signal itself, and drains. This ends the process at the second.
    invocation.interruption();
    const { work } = await import("../../worker/start.ts");
    await work({
      ...invocation.destination,
      address,
      pool,
      capacity,
      access: { ...accessFrom(invocation), credential },
      agents: invocation.values("agent"),
      directories: (invocation.values("dir") ?? ["."]).map((path) => expandPath(path)),
      sandbox: invocation.has("sandbox"),
      keep,
      say: (text) => invocation.output.screen.line(text),
      // After a failure, Temporal's threads would keep the process alive.
    }).finally(() => setTimeout(() => process.exit(), 1000).unref());
    return { data: { drained: true }, text: "Drained." };
  },
};

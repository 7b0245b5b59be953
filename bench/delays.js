import { clocking, percentile, timed } from "./rig.js";
import { figure, row } from "./table.js";

/** How long a quiet conversation's chunks and cancels take, whatever else is going on. */
export async function* delays(label, agents, quiet) {
  const [chunks, cancels] = [[], []];
  const clock = clocking(chunks);
  for await (const { text } of (await agents.send(quiet, { prompt: "ticks 500" })).events({ types: ["message"] }))
    clock(text);
  while (cancels.length < 100) {
    const job = await agents.send(quiet, { prompt: "hang" });
    await job
      .events({ types: ["message"] })
      [Symbol.asyncIterator]()
      .next();
    cancels.push(await timed(() => job.cancel()));
  }
  const worst = [chunks, cancels].map((samples) => percentile(samples, 0.99));
  yield row(
    `${label}: another's chunks and cancel, 99th percentile`,
    { ours: `${worst.map(figure).join(" and ")} ms` },
    "50 ms",
    Math.max(...worst) <= 50,
  );
}

/** Like `Promise.all`, but it rejects only when all are over, so nothing writes on behind a clean-up. */
export async function allFinished<const Work extends readonly unknown[]>(work: Work) {
  for (const settled of await Promise.allSettled(work)) if (settled.status === "rejected") throw settled.reason;
  return Promise.all(work);
}

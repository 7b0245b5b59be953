const repeated = (items) => items.filter((item, index) => items.indexOf(item) !== index);

/** Holds what the journal says against what the clients printed and what the agents logged. */
export function judge({ jobs, events, consents, printed, agentLog }) {
  // A client that was killed may have been cut off in the middle of a line.
  const lines = printed.flatMap((text) => text.split("\n").slice(0, -1)).map((line) => JSON.parse(line));
  const told = [
    ...lines.map(({ event, data }) =>
      event ? { id: event.job, status: event.type === "job_ended" && event.status } : data,
    ),
    ...agentLog.map(({ result }) => result?.data ?? result),
  ].filter((job) => job?.id);
  const prompts = agentLog
    .filter(({ method }) => method === "session/prompt")
    .map(({ params }) => params.prompt.find(({ text }) => !/^\[agentctl (sandbox|worktree)\]/.test(text)).text);
  const reported = prompts.flatMap((text) => (text.startsWith("[agentctl report]") ? text.match(/^job-\w+/gm) : []));
  const endings = Map.groupBy(
    events.filter(({ type }) => type === "job_ended"),
    ({ job }) => job,
  );
  const stored = new Map(jobs.map((job) => [job.id, job]));

  return [
    ...told.map(({ id }) => !stored.has(id) && `${id} was acknowledged and is gone`),
    ...told.map(
      ({ id, status }) =>
        status &&
        !/queued|running|awaiting/.test(status) &&
        stored.get(id)?.status !== status &&
        `${id} was once ${status}`,
    ),
    ...jobs.map(({ id, settled }) => !settled && `${id} never settled`),
    ...jobs.map(
      ({ id, status }) =>
        endings
          .get(id)
          ?.map((ending) => ending.status)
          .join() !== status && `${id} has not exactly one outcome`,
    ),
    ...jobs.map(({ id, error }) => error?.code === "internal.error" && `${id} met an internal error: ${error.message}`),
    ...repeated(prompts).map((text) => `a prompt ran twice: ${text.slice(0, 40)}`),
    ...repeated(reported).map((id) => `${id} was reported twice`),
    ...agentLog.map(
      ({ asked, kind }) => kind?.startsWith("allow") && !consents.has(asked) && `${asked} ran without consent`,
    ),
  ].filter(Boolean);
}

import { Button, Group, Table, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { formatDuration } from "../../../machines/domain/duration.ts";
import type { Job } from "../../api/records.ts";
import { branches, costOf, doingOf, stateOf, timeOf } from "../../api/tree.ts";
import { post } from "../api.ts";
import { useAction } from "../hooks.ts";
import type { Story } from "../story.ts";
import { Problem, State } from "./state.tsx";

const PHASES = { queued: "gray-5", running: "blue-5", asking: "orange-5" } as const;
const colourOf = (phase: keyof typeof PHASES): string => `var(--mantine-color-${PHASES[phase]})`;
const endOf = ({ endedAt }: Job, now: number): number => (endedAt === null ? now : Date.parse(endedAt));

/** When one job queued, ran and waited for a person, on the scale of its tree. */
function Lane({
  job,
  story,
  scale: [start, end],
  now,
}: {
  job: Job;
  story: Story;
  scale: readonly [number, number];
  now: number;
}): ReactNode {
  const began = job.startedAt === null ? endOf(job, now) : Date.parse(job.startedAt);
  const spans = [
    ["queued", Date.parse(job.createdAt), began] as const,
    ["running", began, endOf(job, now)] as const,
    ...[...(story.waits.get(job.id)?.values() ?? [])].map(({ from, to = now }) => ["asking", from, to] as const),
  ].filter(([, from, to]) => to > from);
  const share = (millis: number): string => `${(100 * millis) / Math.max(1, end - start)}%`;
  return (
    <div
      role="img"
      aria-label={spans.map(([phase, from, to]) => `${phase} for ${formatDuration(to - from)}`).join(", ")}
    >
      {spans.map(([phase, from, to], index) => (
        <span
          key={index}
          title={`${phase} for ${formatDuration(to - from)}`}
          style={{ left: share(from - start), width: share(to - from), background: colourOf(phase) }}
        />
      ))}
    </div>
  );
}

/** The newest turn's tree first, each on a timeline of its own. */
export function Jobs({ jobs, story }: { jobs: readonly Job[]; story: Story }): ReactNode {
  const { error, run } = useAction();
  const now = Date.now();
  const trees: ReturnType<typeof branches>[] = [];
  for (const branch of branches(jobs)) {
    if (branch.stem === "" && (branch.job.origin !== "report" || trees.length === 0)) trees.unshift([]);
    trees[0]!.push(branch);
  }
  const rows = trees.flatMap((tree) => {
    const scale = [Date.parse(tree[0]!.job.createdAt), Math.max(...tree.map(({ job }) => endOf(job, now)))] as const;
    return tree.map(({ job, stem }) => (
      <Table.Tr key={job.id}>
        <Table.Td className="mono" title={job.id}>
          <span className="stem">{stem}</span>
          {job.conversation}
          {job.origin === "report" && " (report)"}
        </Table.Td>
        <Table.Td>
          <State>{stateOf(job)}</State>
        </Table.Td>
        <Table.Td className="doing wide-only" title={doingOf(job, now)}>
          {doingOf(job, now) || job.error?.message}
        </Table.Td>
        <Table.Td className="wide-only">{timeOf(job, now)}</Table.Td>
        <Table.Td className="wide-only">{costOf(job.usage.total)}</Table.Td>
        <Table.Td className="lane">
          <Lane job={job} story={story} scale={scale} now={now} />
        </Table.Td>
        <Table.Td>
          {!job.settled && (
            <Button
              size="compact-xs"
              variant="subtle"
              color="red"
              aria-label={`Cancel ${job.conversation}`}
              onClick={() => run(() => post(`/jobs/${job.id}/cancel`))}
            >
              Cancel
            </Button>
          )}
        </Table.Td>
      </Table.Tr>
    ));
  });
  const legend = Object.keys(PHASES).map((phase) => (
    <Text key={phase} span size="xs" c="dimmed">
      <span style={{ color: colourOf(phase as keyof typeof PHASES) }}>■</span> {phase}
    </Text>
  ));
  return (
    <div className="jobs">
      <Table verticalSpacing={4} fz="sm" aria-label="Jobs">
        <Table.Thead>
          <Table.Tr>
            <Table.Th>Job</Table.Th>
            <Table.Th>State</Table.Th>
            {["Now", "Time", "Cost"].map((name) => (
              <Table.Th key={name} className="wide-only">
                {name}
              </Table.Th>
            ))}
            <Table.Th colSpan={2}>
              <Group gap={8}>
                Timeline
                <Group gap={8} className="wide-only">
                  {legend}
                </Group>
              </Group>
            </Table.Th>
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>{rows}</Table.Tbody>
      </Table>
      <Problem>{error}</Problem>
    </div>
  );
}

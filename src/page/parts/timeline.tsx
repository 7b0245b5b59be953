import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { formatDuration } from "../../../machines/domain/duration.ts";
import type { Job } from "../../api/records.ts";
import { endOf } from "../../api/tree.ts";
import type { Span } from "../data/story.ts";

const PHASES = { queued: "gray-5", running: "blue-5", asking: "orange-5" } as const;
type Phase = keyof typeof PHASES;
const colourOf = (phase: Phase): string => `var(--mantine-color-${PHASES[phase]})`;

export function Legend(): ReactNode {
  return (Object.keys(PHASES) as Phase[]).map((phase) => (
    <Text key={phase} span size="xs" c="dimmed" ml={6} className="legend">
      <span style={{ background: colourOf(phase) }} /> {phase}
    </Text>
  ));
}

interface Props {
  readonly job: Job;
  readonly waits: readonly Span[];
  readonly scale: readonly [start: number, end: number];
  readonly now: number;
}

/** When one job queued, ran and waited for a person, on the scale of its tree. */
export function Timeline({ job, waits, scale: [start, end], now }: Props): ReactNode {
  const ended = endOf(job, now);
  const began = job.startedAt === null ? ended : Date.parse(job.startedAt);
  const spans = [
    ["queued", Date.parse(job.createdAt), began] as const,
    ["running", began, ended] as const,
    ...waits.map(({ from, to = now }) => ["asking", from, Math.min(to, ended)] as const),
  ].filter(([, from, to]) => to > from);
  const share = (millis: number): string => `${(100 * millis) / Math.max(1, end - start)}%`;
  const labels = spans.map(([phase, from, to]) => `${phase} for ${formatDuration(to - from)}`);
  return (
    <div role="img" aria-label={labels.join(", ") || "no time"}>
      {spans.map(([phase, from, to], index) => (
        <span
          key={index}
          title={labels[index]}
          style={{ left: share(from - start), width: share(to - from), background: colourOf(phase) }}
        />
      ))}
    </div>
  );
}

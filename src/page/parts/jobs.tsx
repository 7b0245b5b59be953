import { Table } from "@mantine/core";
import type { ReactNode } from "react";
import type { Job } from "../../api/records.ts";
import { type Branch, branches, doingOf, endOf, stateOf, totalCostOf } from "../../api/tree.ts";
import { oneLine } from "../../text/safe.ts";
import { path, post } from "../data/http.ts";
import type { Story } from "../data/story.ts";
import { ActionButton, useAction, useArmed, type Action } from "./action.tsx";
import { Handle } from "./handle.tsx";
import { knownTimeOf } from "./known-time.ts";
import { Message } from "./message.tsx";
import { ResumeButton } from "./resume.tsx";
import { Failure, State } from "./state.tsx";
import { Legend, Timeline } from "./timeline.tsx";

const PROMPT_WIDTH = 200;

/** The newest turn's first. */
function treesOf(jobs: readonly Job[]): Branch[][] {
  const trees: Branch[][] = [];
  for (const branch of branches(jobs)) {
    if (branch.stem === "" && (branch.job.origin !== "report" || trees.length === 0)) trees.unshift([]);
    trees[0]!.push(branch);
  }
  return trees;
}

function nowOf(job: Job, now: number): string | undefined {
  if (job.dormant) return "has waited since a restart";
  const prompt = job.queuedPrompt && `“${oneLine(job.queuedPrompt, PROMPT_WIDTH)}”`;
  return [prompt, doingOf(job, now)].filter(Boolean).join(" ") || (job.outcome?.error ?? job.error)?.message;
}

/** A new job moves the rows below it, and a click that was meant for one must not stop another. */
function CancelButton({ job, row, action }: { job: Job; row: number; action: Action }): ReactNode {
  return (
    <ActionButton
      size="compact-xs"
      variant="subtle"
      color="red"
      aria-label={`Cancel ${job.conversation}`}
      disabled={!useArmed(row)}
      action={action}
      does={() => post(path`/jobs/${job.id}/cancel`)}
    >
      Cancel
    </ActionButton>
  );
}

/** Each turn's tree, on a timeline of its own. */
export function Jobs({ jobs, story, now }: { jobs: readonly Job[]; story: Story | undefined; now: number }): ReactNode {
  const action = useAction();
  const rows = treesOf(jobs).flatMap((tree) => {
    const scale = [Date.parse(tree[0]!.job.createdAt), Math.max(...tree.map(({ job }) => endOf(job, now)))] as const;
    return tree.map((branch) => ({ ...branch, scale }));
  });
  return (
    <>
      <div className="jobs" tabIndex={-1}>
        <Table verticalSpacing={4} fz="sm" aria-label="Jobs">
          <Table.Thead>
            <Table.Tr>
              {["Job", "State", "Now", "Time", "Cost"].map((name) => (
                <Table.Th key={name}>{name}</Table.Th>
              ))}
              <Table.Th colSpan={2}>
                Timeline <Legend />
              </Table.Th>
            </Table.Tr>
          </Table.Thead>
          <Table.Tbody>
            {rows.map(({ job, stem, scale }, row) => (
              <Table.Tr key={job.id}>
                <Table.Td className="name mono" title={job.id}>
                  <span className="stem">{stem}</span>
                  <Handle id={job.conversation} job={job.id} />
                  {job.origin === "report" ? " (report)" : job.turn > 1 && ` turn ${job.turn}`}
                </Table.Td>
                <Table.Td className="state">
                  <State>{stateOf(job)}</State>
                </Table.Td>
                <Table.Td className="doing">
                  <Message>{nowOf(job, now) ?? ""}</Message>
                </Table.Td>
                <Table.Td className="time">{knownTimeOf(job, now)}</Table.Td>
                <Table.Td className="cost">{totalCostOf(job.usage.total, job.usage.unpriced)}</Table.Td>
                <Table.Td className="lane">
                  <Timeline job={job} waits={[...(story?.waits.get(job.id)?.values() ?? [])]} scale={scale} now={now} />
                </Table.Td>
                <Table.Td className="buttons">
                  {job.parent === null && job.origin !== "report" && <ResumeButton job={job} action={action} />}
                  {!job.settled && <CancelButton job={job} row={row} action={action} />}
                </Table.Td>
              </Table.Tr>
            ))}
          </Table.Tbody>
        </Table>
      </div>
      <Failure error={action.error} />
    </>
  );
}

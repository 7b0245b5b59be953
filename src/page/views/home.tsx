import { Anchor, Button, Group, NativeSelect, Paper, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { roughly } from "../../../machines/domain/duration.ts";
import { allChangesOf } from "../../api/ranking.ts";
import { finalTurn, type Job, type Status } from "../../api/records.ts";
import { startedAlongside } from "../../api/side-by-side.ts";
import { describeTotal, factsOf, wordsInPlaceOfWork } from "../../api/status-facts.ts";
import { doingOf, stateOf } from "../../api/tree.ts";
import { useDraft } from "../data/drafts.ts";
import { statusQuery } from "../data/queries.ts";
import { useAction } from "../parts/action.tsx";
import { Handle } from "../parts/handle.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { Message } from "../parts/message.tsx";
import { nameOfProject, ProjectChoice, projectsOf, useProject } from "../parts/project.tsx";
import { readable } from "../parts/readable.ts";
import { ResumeButton } from "../parts/resume.tsx";
import { Failure, Heading, Quiet, State } from "../parts/state.tsx";
import { useNow } from "../parts/use-now.ts";
import { PlanRows } from "../plans/plan-rows.tsx";
import { comparisonLink } from "../route.ts";

const PERIODS = { "24h": "24 hours", "168h": "7 days", "720h": "30 days" };
const SECTIONS = { needsYou: "Needs you", running: "Running", failed: "Failed or stopped", done: "Done" };
const AT_FIRST = 10;

type Section = keyof typeof SECTIONS;

const projectsIn = ({ plans, conversations }: Status): string[] => projectsOf([...plans, ...conversations]);

interface RowProps {
  readonly job: Job;
  readonly section: Section;
  readonly status: Status;
  readonly now: number;
}

function Row({ job, section, status, now }: RowProps): ReactNode {
  const [{ conversations }, action] = [status, useAction()];
  const conversation = conversations.find(({ id }) => id === job.conversation)!;
  const { id, title, project, inCheckout } = conversation;
  const together = startedAlongside(conversation, conversations).map((other) => other.id);
  const asks = section === "needsYou" && !job.dormant;
  const when = job.settled
    ? `${roughly(now - Date.parse(finalTurn(job).endedAt!))} ago`
    : `for ${roughly(now - Date.parse(job.createdAt))}`;
  const doing = job.dormant
    ? "has waited since a restart"
    : doingOf(job, now) || job.outcome?.error?.message.split("\n")[0];
  const words = wordsInPlaceOfWork(job);
  const details = [doing, words && `It says: ${readable(words)}`, ...factsOf(job, conversation)].flatMap(
    (text) => text || [],
  );
  return (
    <Paper component="article" withBorder p="xs" radius="sm" fz="sm" aria-label={id} className="row" tabIndex={-1}>
      <Group gap="xs">
        <Text inherit fw={600}>
          <Handle id={id} />
        </Text>
        <State>{asks ? "asking" : job.dormant ? "dormant" : stateOf(job)}</State>
        <Text span size="xs" c="dimmed">
          {when}
          {project && ` in ${nameOfProject(project, projectsIn(status))}`}
        </Text>
        <Group gap="sm" ml="auto">
          {asks && <Handle id={id}>Answer</Handle>}
          {together.length > 1 && <Anchor href={comparisonLink(together)}>Compare</Anchor>}
          {job.settled && (allChangesOf(job)?.files || inCheckout) ? (
            <Handle id={id} tab="changes">
              Review
            </Handle>
          ) : null}
          <ResumeButton job={job} action={action} />
        </Group>
      </Group>
      <Text inherit lineClamp={2}>
        {readable(title)}
      </Text>
      {details.map((text) => (
        <Text key={text} size="xs" c="dimmed">
          <Message>{text}</Message>
        </Text>
      ))}
      <Failure error={action.error} />
    </Paper>
  );
}

function List({ section, status, now }: Omit<RowProps, "job">): ReactNode {
  const [[showsAll, setShowsAll], [project]] = [useDraft(`all ${section}`, false), useProject()];
  const isInProject = ({ conversation }: Job): boolean =>
    project === "" || status.conversations.some((one) => one.id === conversation && one.project === project);
  const [jobs, shown] = [status[section].filter(isInProject), showsAll ? Infinity : AT_FIRST];
  return (
    jobs.length > 0 && (
      <Stack component="section" gap={6} maw="60rem" aria-label={SECTIONS[section]}>
        <Heading order={2}>{SECTIONS[section]}</Heading>
        {jobs.slice(0, shown).map((job) => (
          <Row key={job.id} job={job} section={section} status={status} now={now} />
        ))}
        {jobs.length > shown && (
          <Button size="compact-xs" variant="default" onClick={() => setShowsAll(true)}>
            Show {jobs.length - shown} more
          </Button>
        )}
      </Stack>
    )
  );
}

export function Home(): ReactNode {
  const [period, setPeriod] = useDraft<keyof typeof PERIODS>("period", "24h");
  const [query, now, [project]] = [useQuery(statusQuery(period)), useNow(), useProject()];
  return (
    <>
      <Group justify="space-between" maw="60rem">
        <Heading>Your work</Heading>
        <Group gap="xs">
          <ProjectChoice label="Repository" projects={query.data ? projectsIn(query.data) : []} />
          <NativeSelect
            size="xs"
            aria-label="Period"
            data={Object.entries(PERIODS).map(([value, label]) => ({ value, label: `Last ${label}` }))}
            value={period}
            onChange={({ target }) => setPeriod(target.value as typeof period)}
          />
        </Group>
      </Group>
      <Loaded query={query} what="your work">
        {(status, isStale) =>
          status.conversations.length + status.plans.length === 0 ? (
            <Quiet>
              Nothing has run in the last {PERIODS[period]}. <Anchor href="#/new">Start a task</Anchor> or{" "}
              <Anchor href="#/plan">a plan</Anchor>.
            </Quiet>
          ) : (
            <>
              <PlanRows
                plans={status.plans.filter((plan) => project === "" || plan.project === project)}
                projects={projectsIn(status)}
              />
              {(Object.keys(SECTIONS) as Section[]).map((section) => (
                <List key={section} section={section} status={status} now={isStale ? query.dataUpdatedAt : now} />
              ))}
              <Quiet>{describeTotal(status, PERIODS[period] + (project && ", in all repositories"))}</Quiet>
            </>
          )
        }
      </Loaded>
    </>
  );
}

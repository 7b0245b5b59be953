import { Anchor, Group, Text } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { allChangesOf } from "../../api/ranking.ts";
import type { Status } from "../../api/records.ts";
import { useDraft } from "../data/drafts.ts";
import { resultsQuery } from "../data/queries.ts";
import { useProject } from "../parts/project.tsx";
import { conversationLink } from "../route.ts";

/** In Home's order: those whose worktree has work that the checkout lacks. The current one keeps its place. */
function waitingIn({ plans, failed, done, conversations }: Status, project: string, current: string): string[] {
  const ofPlans = plans
    .flatMap((plan) => (project === "" || plan.project === project ? plan.tasks : []))
    .flatMap(({ state, conversation, changes }) => (state === "failed" && changes?.files && conversation) || []);
  const alone = [...failed, ...done].flatMap((job) => {
    const {
      id,
      worktree,
      inCheckout,
      landed,
      project: own,
    } = conversations.find((one) => one.id === job.conversation)!;
    const waits = worktree && !landed && (inCheckout ? inCheckout.pending : allChangesOf(job)?.files);
    return id === current || (waits && (project === "" || own === project)) ? id : [];
  });
  return [...ofPlans, ...alone];
}

/** The way from one result that waits to the next. */
export function WaitingResults({ current }: { current: string }): ReactNode {
  const [[period], [project]] = [useDraft("period", "24h"), useProject()];
  const status = useQuery(resultsQuery(period)).data;
  const all = status ? waitingIn(status, project, current) : [];
  const place = all.indexOf(current);
  const others = [...all.slice(place + 1), ...all.slice(0, Math.max(0, place))];
  const [previous, next] = [others.at(-1), others[0]].map((id) => id && conversationLink(id, { tab: "changes" }));
  const go = (link: string | undefined) => () => link && !document.querySelector("dialog") && (location.hash = link);
  useHotkeys([
    ["p", go(previous)],
    ["n", go(next)],
  ]);
  return (
    next && (
      <Group gap="sm" ml="auto" fz="sm">
        <Text inherit c="dimmed">
          {others.length} more {others.length === 1 ? "waits" : "wait"}
        </Text>
        <Anchor href={previous} aria-keyshortcuts="p">
          Previous (p)
        </Anchor>
        <Anchor href={next} aria-keyshortcuts="n">
          Next (n)
        </Anchor>
      </Group>
    )
  );
}

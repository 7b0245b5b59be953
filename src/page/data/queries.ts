// All that the page reads.
import { infiniteQueryOptions, keepPreviousData, queryOptions } from "@tanstack/react-query";
import type { Approval } from "../../../machines/domain/approval.ts";
import type { Event } from "../../../machines/domain/events.ts";
import type { Question } from "../../../machines/domain/question.ts";
import type { Plan } from "../../api/plan-records.ts";
import type { AgentInfo, Conversation, Found, Job, LearnedRule, Listing, Spending, Status } from "../../api/records.ts";
import type { Results } from "../../api/requests.ts";
import type { Freshness } from "./client.ts";
import { get, hasCode, path, post, readEvents, withQuery } from "./http.ts";
import { Story } from "./story.ts";

/** Some changes make no event, such as a job's settling or an apply at the command line. */
const POLL = 2000;
/** After this long without an answer, the daemon counts as away. */
const SILENCE = 10_000;

export type Request = Approval | Question;
export const isApproval = (request: Request): request is Approval => "kind" in request;

function reading<Answer>(freshness: Freshness, route: string, ...dependsOn: unknown[]) {
  return queryOptions({
    queryKey: [freshness, route, ...dependsOn],
    queryFn: ({ signal }) => get<Answer>(route, signal),
    refetchInterval: freshness === "live" && POLL,
    refetchOnWindowFocus: freshness === "live",
  });
}

/** What waits for an answer, oldest first. Whether this can be read also says whether the daemon is there. */
export const inboxQuery = queryOptions({
  queryKey: ["inbox"],
  async queryFn({ signal: left }): Promise<Request[]> {
    const signal = AbortSignal.any([left, AbortSignal.timeout(SILENCE)]);
    const [{ approvals }, { questions }] = await Promise.all([
      get<{ approvals: Approval[] }>("/approvals", signal),
      get<{ questions: Question[] }>("/questions", signal),
    ]);
    return [...approvals, ...questions].sort((a, b) => a.createdAt.localeCompare(b.createdAt));
  },
  refetchInterval: POLL,
  refetchIntervalInBackground: true,
});

/** A request that no longer waits, as it was resolved. */
export const resolutionQuery = ({ id, job }: Request) =>
  queryOptions({
    queryKey: ["seldom", "resolution", id],
    async queryFn({ signal }): Promise<{ request?: Request; ending?: string }> {
      const resolved: Request[] = [];
      let ending: string | undefined;
      const note = (event: Event): void => {
        if (event.type === "approval_resolved") resolved.push(event.approval);
        if (event.type === "question_resolved") resolved.push(event.question);
        if (event.type === "job_ended" && event.job === job) ending = event.status;
      };
      await readEvents(
        { id: job, follow: false, types: "approval_resolved,question_resolved,job_ended" },
        note,
        signal,
      );
      return { request: resolved.find((request) => request.id === id), ending };
    },
  });

export const treeQuery = (under?: string) => reading<Listing>("live", withQuery("/tree", { under }));
export const statusQuery = (since: string) => reading<Status>("live", withQuery("/status", { since }));
export const resultsQuery = (since: string) => reading<Status>("seldom", withQuery("/status", { since }));
export const planQuery = (id: string) => reading<Plan>("live", path`/plans/${id}`);
export const conversationQuery = (id: string) => reading<Conversation>("seldom", path`/conversations/${id}`);
/** Reading one conversation also looks at what the user's checkout has of it. */
export const standingQuery = (id: string) => reading<Conversation>("live", path`/conversations/${id}`);
export const jobQuery = (id: string) => reading<Job>("seldom", path`/jobs/${id}`);
export const agentsQuery = reading<{ agents: AgentInfo[] }>("seldom", "/agents");
export const spendingQuery = { ...reading<{ agents: Spending[] }>("seldom", "/spending"), refetchInterval: 5 * POLL };

export const searchQuery = (text: string, limit: number) => ({
  ...reading<{ matches: Found[] }>("seldom", withQuery("/search", { text, limit })),
  placeholderData: keepPreviousData<{ matches: Found[] }>,
  refetchInterval: 2 * POLL,
});

/** Git's work is too costly to repeat at each event. It is read again after an action, on coming back, and when `state` is another. */
const ofFiles = (route: string, state: string) => ({ queryKey: ["seldom", route, state], refetchOnWindowFocus: true });

/** Reading one job also looks whether its verdicts are still about its files. */
export const verdictsQuery = (job: string, state: string) =>
  queryOptions({
    ...ofFiles(path`/jobs/${job}`, state),
    gcTime: 0,
    queryFn: ({ signal }) => get<Job>(path`/jobs/${job}`, signal),
  });

/** Above the limit of a patch, it has only the list of files. */
export type Diff = Omit<Results["diff"], "patch"> & { readonly patch: string | undefined };

export function diffQuery(id: string, state: string) {
  const route = path`/${id.startsWith("job-") ? "jobs" : "conversations"}/${id}/diff`;
  return queryOptions({
    ...ofFiles(route, state),
    gcTime: 0,
    queryFn: ({ signal }): Promise<Diff> =>
      get<Diff>(route, signal).catch(async (error: unknown) => {
        if (!hasCode(error, "limit.size")) throw error;
        return { ...(await get<Diff>(withQuery(route, { stat: true }), signal)), patch: undefined };
      }),
  });
}

/** A scan only takes in the answers given since the last. It puts nothing in force. */
export const rulesQuery = queryOptions({
  queryKey: ["seldom", "rules"],
  queryFn: () => post<{ rules: LearnedRule[] }>("/rules/scan"),
  refetchInterval: 2 * POLL,
});

/** The last used first. The empty `project` is all. */
export const conversationsQuery = (project = "") =>
  infiniteQueryOptions({
    queryKey: ["live", "conversations", project],
    queryFn: ({ pageParam: cursor, signal }) =>
      get<{ conversations: Conversation[]; cursor: string | null }>(
        withQuery("/conversations", { by: "use", project: project || undefined, cursor }),
        signal,
      ),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: ({ cursor }) => cursor,
    select: ({ pages }) => [
      ...new Map(pages.flatMap(({ conversations }) => conversations).map((one) => [one.id, one])).values(),
    ],
    refetchInterval: POLL,
  });

export interface StorySoFar {
  readonly story: Story;
  readonly entries: readonly Event[];
}

/** Each read adds the events since the last. */
export const storyQuery = (id: string) =>
  queryOptions({
    queryKey: ["live", "story", id],
    async queryFn({ client, queryKey, signal }): Promise<StorySoFar> {
      const story = client.getQueryData<StorySoFar>(queryKey)?.story ?? new Story();
      await readEvents({ id, after: story.last, follow: false }, (event) => story.add(event), signal);
      return { story, entries: [...story.entries] };
    },
    structuralSharing: false,
    refetchInterval: POLL,
    gcTime: 30_000,
  });

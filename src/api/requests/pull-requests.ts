import { record, text } from "../shape.ts";
import { methodsOf, onlyTheUserMay, request } from "./row.ts";

export interface PullRequestOptions {
  /** A plan with tasks left is a draft in any case. */
  readonly draft?: boolean;
  /** The branch to merge into. Default: the one that the work began on if the remote has it, or else the remote's default. */
  readonly base?: string;
  /** For a conversation: the branch that it lands on. Default: the one of its last request, or else a new one. */
  readonly onto?: string;
}

const access = onlyTheUserMay("open a pull request");

export const PULL_REQUEST_REQUESTS = {
  pullRequest: request({
    params: (fields) => ({
      id: fields.text,
      cwd: fields.text,
      env: fields.env,
      draft: fields.flag.optional(),
      base: fields.text.optional(),
      onto: fields.text.optional(),
    }),
    result: record({ url: text }),
    access,
    client: (call, caller) => ({
      /** Pushes a plan, a branch or a conversation's work, and opens or updates its pull request with your gh or glab. */
      pullRequest: (id: string, options?: PullRequestOptions) =>
        call({ ...options, id, cwd: caller.path("."), env: caller.environment() }),
    }),
    routes: [
      {
        at: "POST /plans/{id}/pull-request",
        summary: "Push its branch, and open or update its pull request",
        takes: ["draft", "base"],
        serve: (client, { id, input }) => client.pullRequest(id, input),
      },
      {
        at: "POST /conversations/{id}/pull-request",
        summary: "Land its work on a branch of its own, push that, and open or update its pull request",
        takes: ["draft", "base", "onto"],
        serve: (client, { id, input }) => client.pullRequest(id, input),
      },
    ],
  }),

  previewPullRequest: request({
    params: (fields) => ({ cwd: fields.text, env: fields.env, onto: fields.text.optional() }),
    result: record({ program: text, remote: text, repository: text }),
    access,
    client: (call, caller) => ({
      /** Where a pull request from here would go. It throws if gh or glab is missing or signed out. */
      previewPullRequest: (options?: Pick<PullRequestOptions, "onto">) =>
        call({ ...options, cwd: caller.path("."), env: caller.environment() }),
    }),
  }),
};

export const pullRequestMethods = methodsOf(PULL_REQUEST_REQUESTS);

// `glab mr create` takes a body only as an argument, which has a limit and which every process can read.
import type { Forge, HostedRepository, RunForge } from "./forge.ts";

interface MergeRequest {
  readonly iid: number;
  readonly web_url: string;
  readonly title: string;
  readonly description: string | null;
  readonly source_project_id: number;
}

const DRAFT = /^(draft:|\[draft\]|\(draft\))\s*/i;

const titled = (title: string, isDraft: boolean): string => (isDraft ? "Draft: " : "") + title.replace(DRAFT, "");

async function ask<Answer>(
  run: RunForge,
  { host, path }: HostedRepository,
  below: string,
  change?: { readonly method: "POST" | "PUT"; readonly fields: object },
): Promise<Answer> {
  const sending = change ? [`--method=${change.method}`, "--header=Content-Type: application/json", "--input=-"] : [];
  const args = ["api", `--hostname=${host}`, `projects/${encodeURIComponent(path)}${below}`, ...sending];
  return JSON.parse(await run(args, change && JSON.stringify(change.fields))) as Answer;
}

const idOf = async (run: RunForge, project: HostedRepository): Promise<number> =>
  (await ask<{ id: number }>(run, project, "")).id;

export const gitlab: Forge = {
  program: "glab",
  homepage: "https://gitlab.com/gitlab-org/cli",
  variables: { GLAB_CHECK_UPDATE: "false" },
  claims: (host, env) => /(^|\.)gitlab\./.test(host) || host === env.GITLAB_HOST?.replace(/^\w+:\/\/|\/$/g, ""),
  proveSignIn: (run, host) => run(["api", `--hostname=${host}`, "user"]),

  async find(run, { source, target, branch }) {
    const query = `/merge_requests?state=opened&source_branch=${encodeURIComponent(branch)}`;
    const listed = await ask<MergeRequest[]>(run, target, query);
    // Anybody's fork may have a branch of this name.
    const own = listed.length > 0 && (await idOf(run, source));
    const found = listed.find((one) => one.source_project_id === own);
    if (!found) return undefined;
    const { web_url: url, iid: number, title, description } = found;
    return { url, number, title, body: description ?? "", isDraft: DRAFT.test(title) };
  },

  async create(run, { source, target, branch }, base, { title, body, isDraft }) {
    const fields = {
      source_branch: branch,
      target_branch: base,
      title: titled(title, isDraft),
      description: body,
      ...(source.path !== target.path && { target_project_id: await idOf(run, target) }),
    };
    return (await ask<MergeRequest>(run, source, "/merge_requests", { method: "POST", fields })).web_url;
  },

  async update(run, { target }, open, { body, isDraft }) {
    const fields = { description: body, ...(isDraft !== open.isDraft && { title: titled(open.title, isDraft) }) };
    await ask(run, target, `/merge_requests/${open.number}`, { method: "PUT", fields });
  },
};

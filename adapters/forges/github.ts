import type { Forge, HostedRepository, OpenRequest } from "./forge.ts";

interface Listed extends OpenRequest {
  readonly headRepositoryOwner?: { readonly login: string } | null;
}

const ownerOf = ({ path }: HostedRepository): string => path.split("/")[0]!;
const repoFlag = ({ host, path }: HostedRepository): string => `--repo=${host}/${path}`;

export const github: Forge = {
  program: "gh",
  homepage: "https://cli.github.com",
  variables: { GH_PROMPT_DISABLED: "1", GH_NO_UPDATE_NOTIFIER: "1", GH_FORCE_TTY: undefined },
  claims: (host, env) => /(^|\.)github\.|\.ghe\.com$/.test(host) || host === env.GH_HOST,

  // `auth status` also fails for a second account that has expired, and the token of a workflow may not read `user`.
  proveSignIn: (run, host) => run(["api", `--hostname=${host}`, "graphql", "--raw-field=query={viewer{login}}"]),

  async find(run, { source, target, branch }) {
    const fields = "--json=url,number,title,body,isDraft,headRepositoryOwner";
    const listed = JSON.parse(await run(["pr", "list", repoFlag(target), `--head=${branch}`, fields])) as Listed[];
    // Anybody's fork may have a branch of this name.
    return listed.find((one) => one.headRepositoryOwner?.login.toLowerCase() === ownerOf(source).toLowerCase());
  },

  async create(run, { source, target, branch }, base, { title, body, isDraft }) {
    const head = source.path === target.path ? branch : `${ownerOf(source)}:${branch}`;
    const flags = [`--head=${head}`, `--base=${base}`, `--title=${title}`, "--body-file=-"];
    const output = await run(["pr", "create", repoFlag(target), ...flags, ...(isDraft ? ["--draft"] : [])], body);
    return output.trim().split("\n").at(-1)!;
  },

  async update(run, { target }, open, { body, isDraft }) {
    // `pr edit` also asks for projects and teams, which many tokens may not read.
    const path = `repos/${target.path}/pulls/${open.number}`;
    await run(["api", `--hostname=${target.host}`, "--method=PATCH", path, "--input=-"], JSON.stringify({ body }));
    if (isDraft !== open.isDraft)
      await run(["pr", "ready", String(open.number), repoFlag(target), ...(isDraft ? ["--undo"] : [])]);
  },
};

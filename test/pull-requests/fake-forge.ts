// As much of GitHub's and GitLab's APIs as the real gh and glab ask for, beside a bare repository.
import { once } from "node:events";
import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { which } from "../../adapters/process/which.ts";
import { needsThat } from "../support/needs.js";

export const TOKEN = "token-of-the-forge";

function answerAsGithub(requests, { method, path, body }) {
  const node = (one) => ({
    ...one,
    id: String(one.number),
    state: "OPEN",
    headRefName: one.branch,
    baseRefName: one.base,
    headRepositoryOwner: { login: one.owner ?? "acme" },
    isCrossRepository: one.owner !== undefined,
  });
  if (method === "PATCH") return Object.assign(requests[path.split("/").at(-1) - 1], body);
  const { query, variables: { input, headBranch, headRefName, pr_number } = {} } = body;
  if (query.includes("createPullRequest")) {
    const [number, { title, headRefName: branch, baseRefName: base, draft }] = [requests.length + 1, input];
    const url = `http://github.localhost/acme/shop/pull/${number}`;
    requests.push({ number, url, title, body: input.body, branch, base, isDraft: draft });
    return { data: { createPullRequest: { pullRequest: { id: String(number), url } } } };
  }
  if (query.startsWith("mutation")) {
    requests[input.pullRequestId - 1].isDraft = query.includes("convertPullRequestToDraft");
    return { data: {} };
  }
  if (query.includes("pullRequest(")) return { data: { repository: { pullRequest: node(requests[pr_number - 1]) } } };
  if (query.includes("pullRequests(")) {
    const nodes = requests.filter(({ branch }) => branch === (headBranch ?? headRefName)).map(node);
    return { data: { repository: { pullRequests: { nodes } } } };
  }
  if (query.includes("viewer{")) return { data: { viewer: { login: "acme" } } };
  const repository = { id: "shop", name: "shop", owner: { login: "acme" }, defaultBranchRef: { name: "main" } };
  return { data: { repository: { ...repository, viewerPermission: "WRITE" } } };
}

function answerAsGitlab(requests, { method, path, search, body }) {
  const shown = (one) => ({
    iid: one.number,
    web_url: one.url,
    title: (one.isDraft ? "Draft: " : "") + one.title,
    description: one.body,
    source_project_id: one.owner ? 2 : 1,
  });
  const titled = (title) => title && { title: title.replace("Draft: ", ""), isDraft: title.startsWith("Draft: ") };
  if (!path.startsWith("/api/v4/projects/acme%2Fshop/merge_requests")) return { id: 1 };
  if (method === "GET") return requests.filter(({ branch }) => branch === search.get("source_branch")).map(shown);
  if (method === "POST") {
    const [number, { source_branch: branch, target_branch: base }] = [requests.length + 1, body];
    requests.push({ number, url: `http://gitlab.localhost/acme/shop/-/merge_requests/${number}`, branch, base });
  }
  const changed = method === "POST" ? requests.at(-1) : requests[path.split("/").at(-1) - 1];
  return shown(Object.assign(changed, { body: body.description }, titled(body.title)));
}

/** Makes it the `origin` of the project, and signs the workspace's user in with `program`. */
export async function fakeForge(w, git, program) {
  const real = which(program, process.env, "/");
  needsThat(real !== undefined, `needs ${program}`);
  const requests = [];
  async function serve(request, response) {
    const [{ method, headers }, sent] = [request, await text(request)];
    const { pathname: path, searchParams: search } = new URL(request.url, "http://localhost");
    const isSignedIn = [headers.authorization, headers["private-token"]].join().includes(TOKEN);
    const answer = program === "gh" ? answerAsGithub : answerAsGitlab;
    response.writeHead(isSignedIn ? 200 : 401, { "content-type": "application/json" });
    const asked = { method, path, search, body: sent && JSON.parse(sent) };
    response.end(JSON.stringify(isSignedIn ? answer(requests, asked) : { message: "Bad credentials" }));
  }
  const server = createServer((request, response) => void serve(request, response));
  // Whatever else the programs ask for comes here too, and goes no further.
  server.on("connect", (_request, socket) => socket.destroy());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());

  const [address, bin, bare] = [
    `127.0.0.1:${server.address().port}`,
    join(w.folder, "forge-bin"),
    join(w.folder, "origin.git"),
  ];
  const url = `http://${program === "gh" ? "github" : "gitlab"}.localhost/acme/shop.git`;
  mkdirSync(bin);
  symlinkSync(real, join(bin, program));
  git(["clone", "--bare", ".", bare]);
  git(["remote", "add", "origin", url]);
  git(["config", `url.${bare}.insteadOf`, url]);
  w.write(
    "../glab/config.yml",
    `telemetry: false\nhosts:\n  gitlab.localhost:\n    api_protocol: http\n    api_host: ${address}\n`,
  );
  chmodSync(join(w.folder, "glab/config.yml"), 0o600);
  Object.assign(w.env, {
    PATH: `${bin}:${w.env.PATH}`,
    HTTP_PROXY: `http://${address}`,
    HTTPS_PROXY: `http://${address}`,
    GH_HOST: "github.localhost",
    GH_TOKEN: TOKEN,
    GH_TELEMETRY: "false",
    GITLAB_TOKEN: TOKEN,
    GLAB_CONFIG_DIR: join(w.folder, "glab"),
  });
  return { requests, bin, remote: (args) => git(["-C", bare, ...args]) };
}

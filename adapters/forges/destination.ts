import { messageOf } from "../../machines/domain/failure.ts";
import { which } from "../process/which.ts";
import type { Forge, RunForge, UsersPrograms } from "./forge.ts";
import { github } from "./github.ts";
import { gitlab } from "./gitlab.ts";
import { findRemotes, type Remote } from "./remotes.ts";
import { askRemote, publishFailed } from "./users-git.ts";

const FORGES = [github, gitlab];

/** `wanted` is the base that the user has named, and `beganOn` the ref from which the work was started. */
export interface DestinationQuery {
  readonly branch?: string;
  readonly wanted?: string;
  readonly beganOn?: string;
}

export interface Destination {
  readonly forge: Forge;
  readonly run: RunForge;
  readonly source: Remote;
  readonly target: Remote;
  readonly base: string;
  /** On the remote. */
  readonly baseTip: string;
}

function runnerOf({ top, env, execute }: UsersPrograms, { program, variables }: Forge): RunForge | undefined {
  const [command, plain] = [which(program, env, top), { NO_COLOR: "1", CLICOLOR_FORCE: undefined }];
  if (command === undefined) return undefined;
  return (args, input) =>
    execute({ command, args: [...args], cwd: top, env: { ...env, ...plain, ...variables } }, Buffer.from(input ?? ""));
}

async function findForge(programs: UsersPrograms, host: string): Promise<Pick<Destination, "forge" | "run">> {
  const claiming = FORGES.find((forge) => forge.claims(host, programs.env));
  if (claiming) {
    const [{ program, homepage }, run] = [claiming, runnerOf(programs, claiming)];
    if (!run) throw publishFailed(`A pull request on ${host} needs ${program}, which is not on the PATH: ${homepage}`);
    await claiming.proveSignIn(run, host).catch((error: unknown) => {
      throw publishFailed(
        `${program} is not signed in to ${host}, or cannot reach it. Run \`${program} auth login --hostname ${host}\`.\n${messageOf(error)}`,
      );
    });
    return { forge: claiming, run };
  }
  // `auth status` sends no token to a host that its program does not know.
  for (const forge of FORGES) {
    const run = runnerOf(programs, forge);
    if (run && (await run(["auth", "status", `--hostname=${host}`]).catch(() => undefined)) !== undefined)
      return { forge, run };
  }
  throw publishFailed(
    `Neither gh nor glab is installed and signed in to ${host}. Run \`gh auth login --hostname ${host}\`, or the same with glab.`,
  );
}

/** Changes nothing. It throws whatever can be known to stand in the way of a pull request. */
export async function findDestination(programs: UsersPrograms, query: DestinationQuery): Promise<Destination> {
  const { branch, wanted, beganOn } = query;
  const { source, target } = await findRemotes(programs, branch);
  const found = await findForge(programs, target.host);
  const began = /^refs\/(?:heads|remotes\/[^/]+)\/(.+)/.exec(beganOn ?? "")?.[1];
  const likely = wanted ?? (began === branch ? undefined : began);
  const { defaultBranch, tips } = await askRemote(programs, target.name, likely);
  const base = wanted ?? (tips.has(likely!) ? likely : defaultBranch);
  if (base === undefined || !tips.has(base))
    throw publishFailed(`${target.name} has no ${base ? `branch ${base}` : "default branch"} to merge into. Push one.`);
  if (source.path === target.path && (branch === base || (branch !== undefined && branch === defaultBranch)))
    throw publishFailed(`A pull request needs a branch of its own, and ${branch} is what it would be merged into.`);
  return { ...found, source, target, base, baseTip: tips.get(base)! };
}

// Which remote takes a branch, and which one takes the request.
import { listConfig, named, valueOf } from "../git/config.ts";
import type { HostedRepository, UsersPrograms } from "./forge.ts";
import { publishFailed, usersGit } from "./users-git.ts";

export interface Remote extends HostedRepository {
  readonly name: string;
}

/** Undefined for a path on this machine. */
export function parseRemoteUrl(url: string): (HostedRepository & { readonly isSsh: boolean }) | undefined {
  const [, scheme = "ssh", host, path] =
    /^(https?|ssh|git|git\+ssh):\/\/(?:[^/]*@)?(\w[\w.-]*)(?::\d+)?\/(.+)$/.exec(url) ??
    /^(?:(ssh):\/\/)?(?:[^/@]*@)?(\w[\w.-]+):(?!\/\/|:)(.+)$/.exec(url) ??
    [];
  if (host === undefined) return undefined;
  return { host: host.toLowerCase(), path: path!.replace(/^\/|(\.git)?\/?$/g, ""), isSsh: scheme.endsWith("ssh") };
}

/** People with two accounts have an alias for each in their ssh config. */
async function hostBehind({ top, env, execute }: UsersPrograms, alias: string): Promise<string> {
  if (/^git(hub|lab)\.com$/.test(alias)) return alias;
  const settings = await execute({ command: "ssh", args: ["-G", alias], cwd: top, env }).catch(() => "");
  return (/^hostname (\S+)/m.exec(settings)?.[1] ?? alias).replace(/^(alt)?ssh\.(?=git(hub|lab)\.com$)/, "");
}

async function describeRemote(programs: UsersPrograms, name: string, written: string): Promise<Remote> {
  const expanded = (await usersGit(programs, ["remote", "get-url", "--push", "--", name])).trim();
  const found = parseRemoteUrl(expanded) ?? parseRemoteUrl(written);
  if (!found) throw publishFailed(`The remote ${name} is ${written}, which is on neither GitHub nor GitLab.`);
  return { name, path: found.path, host: found.isSsh ? await hostBehind(programs, found.host) : found.host };
}

/** The branch goes where `git push` would take it. The request goes to the forge's default, or else to `upstream`. */
export async function findRemotes(programs: UsersPrograms, branch: string | undefined) {
  const config = (await listConfig(programs.top, programs)).map(({ setting }) => setting);
  const namesIn = (pattern: RegExp) => named(config, pattern).map(([key]) => key.replace(/^remote\.|\.[^.]*$/g, ""));
  const names = namesIn(/^remote\..*\.url$/);
  const firstOf = (...wanted: (string | undefined)[]) => wanted.find((name) => names.includes(name!));
  const chosen = [`branch.${branch}.pushremote`, "remote.pushdefault", `branch.${branch}.remote`];
  const pushed = firstOf(...chosen.map((key) => valueOf(config, key)), "origin", names.length === 1 ? names[0] : "");
  if (pushed === undefined)
    throw publishFailed(
      names.length === 0
        ? `${programs.top} has no remote to push to. Add one with \`git remote add origin URL\`.`
        : "There are several remotes, and none is origin. Choose one with `git config remote.pushDefault NAME`.",
    );
  const describe = (name: string) => describeRemote(programs, name, valueOf(config, `remote.${name}.url`)!);
  const [source, asked] = [await describe(pushed), firstOf(...namesIn(/^remote\..*\.g(h|lab)-resolved$/), "upstream")];
  const target = asked === undefined || asked === pushed ? undefined : await describe(asked).catch(() => undefined);
  return { source, target: target?.host === source.host ? target : source };
}

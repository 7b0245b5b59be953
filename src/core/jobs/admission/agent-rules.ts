// Reads what the user's settings for an agent deny or want asked, so that no mode and no delegation gets around it.
import { existsSync } from "node:fs";
import type { Place } from "../../../../adapters/agents/presets/needs.ts";
import { foldersUpFrom } from "../../../../adapters/files/folders-up.ts";
import { readText } from "../../../../adapters/files/jsonc.ts";
import { findCheckout } from "../../../../adapters/git/find-checkout.ts";
import type { AgentRule } from "../../../../machines/domain/approval.ts";
import { someOf } from "../../../text/some-of.ts";
import type { AgentSpec } from "../../config/agents.ts";
import { agentEnvironment } from "../../config/endpoint.ts";
import { isWithin } from "../../policy/paths.ts";

export interface AgentRules {
  readonly rules: readonly AgentRule[];
  readonly notices: readonly string[];
}

const projectFoldersOf = (folder: string): string[] =>
  foldersUpFrom(folder).filter((above) => isWithin(findCheckout(folder) ?? folder, above));

/** Reads files, so never call this within a step. A worktree lacks the ignored settings of `root`, the user's checkout. */
export function readAgentRules({
  agent,
  cwd,
  root,
  env,
}: Place & { readonly agent: AgentSpec; readonly root: string }): AgentRules {
  if (!agent.quirks.ruleSources) return { rules: [], notices: [] };
  const folders = [...new Set([root, cwd].flatMap(projectFoldersOf))];
  const sources = agent.quirks.ruleSources({ cwd, env: agentEnvironment(env, agent) }, folders);
  const [rules, lost]: [AgentRule[], string[]] = [[], []];
  for (const { file, read } of sources.filter((source) => existsSync(source.file)))
    try {
      for (const { name, action, scopes } of read(readText(file))) {
        if (!scopes) lost.push(name);
        else
          rules.push(
            ...scopes.map((scope) => ({ agent: agent.name, name: `${agent.name}'s ${name}`, action, ...scope })),
          );
      }
    } catch {
      lost.push(`all of ${file}, which cannot be read`);
    }
  const notice = `These rules of ${agent.name}'s own cannot be carried over, so they hold only as far as it enforces them itself: ${someOf([...new Set(lost)])}`;
  return { rules, notices: lost.length > 0 ? [notice] : [] };
}

import { relative } from "node:path";
import { isWithin, withSlashes } from "./paths.ts";
import type { Policy } from "./policy.ts";

export const GOVERNING_NAMES = [
  // Git, and what installs its hooks.
  ".git .gitconfig .githooks .husky",
  // agentctl's and the agents' own settings, with their hooks, rules and MCP servers.
  ".agentctl.json .mcp.json .claude .claude.json .codex .gemini .qwen .copilot .cursor .opencode opencode.json opencode.jsonc",
  ".github/hooks .github/copilot",
  // What a shell or an editor runs as it opens.
  ".envrc .vscode .bashrc .bash_profile .profile .zshrc .zshenv .zprofile .ssh .config/agentctl .config/git .config/fish",
].flatMap((names) => names.split(" "));

/** Editing such a file changes what runs unasked. Case does not count, since some file systems ignore it. */
export function governs(root: string, path: string): boolean {
  const way = `/${withSlashes(relative(root, path)).toLowerCase()}/`;
  return isWithin(root, path) && GOVERNING_NAMES.some((name) => way.includes(`/${name}/`));
}

/** It lies inside a root, and governs nothing. `path` is a real path. */
export function isOrdinaryFile(path: string, { roots, ownFiles = [] }: Policy): boolean {
  return (
    roots.some((root) => isWithin(root, path) && path !== root) &&
    !roots.some((root) => governs(root, path)) &&
    !ownFiles.some((own) => isWithin(own, path))
  );
}

import type { ReactNode } from "react";

/** The daemon names the command line's way out. Where the page has its own, that is named instead. */
const WAYS: readonly (readonly [RegExp, string])[] = [
  [/(it all the same) with --force/g, "$1"],
  [/With `agentctl apply \S+`, /g, ""],
  [/`agentctl apply \S+ --markers`|(?<=as they are with |Add )--markers/g, "“With conflict markers”"],
  [/--mine(?= keeps| to leave)/g, "“Keep mine”"],
  [/--theirs(?= takes|\.$)/g, "“Take theirs”"],
  [/`agentctl apply \S+ --revert`/g, "“Take out the last apply”"],
  [/`agentctl apply \S+ -- PATH`/g, "Choosing it in the list of files"],
  [/`agentctl apply( [^\s`]+)?`|agentctl apply \S+$/g, "“Apply”"],
  [/`agentctl update \S+`/g, "“Update”"],
  [/`agentctl resume( [^\s`]+)?`/g, "“Resume”"],
  [/`agentctl send \S+`/g, "a follow-up"],
  [/`agentctl diff JOB`(.*), and `agentctl ps --all` lists the jobs/g, "The choice of turns$1"],
  [/`agentctl diff \S+`/g, "“Changes”"],
  [/(another|one) with --onto/g, "$1 under “Land”"],
  [/`agentctl ps`/g, "The list of conversations"],
  [/(longer|more) with --(timeout|budget)/g, "$1 with “Resume”"],
];

/** One of agentctl's own messages. */
export function Message({ children: message }: { children: string }): ReactNode {
  return WAYS.reduce((text, [way, ours]) => text.replace(way, ours), message)
    .split(/`([^`\n]+)`/)
    .map((part, index) => (index % 2 === 1 ? <code key={index}>{part}</code> : part));
}

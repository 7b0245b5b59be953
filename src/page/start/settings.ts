import { useDebouncedValue } from "@mantine/hooks";
import { skipToken, useQuery } from "@tanstack/react-query";
import type { ApproveMode } from "../../../machines/domain/approval.ts";
import type { RunOptions } from "../../api/orchestrator.ts";
import type { Preview } from "../../api/records.ts";
import { UNATTENDED } from "../../api/unattended.ts";
import { preview } from "../data/start.ts";

export const TEXTS = ["cwd", "base", "check", "review", "budget", "approve", "onLimit"] as const;
export type TextName = (typeof TEXTS)[number];

/** What has been entered. What is missing is left to the config. */
export interface Settings extends Partial<Record<TextName, string>> {
  readonly agents?: readonly string[];
  readonly attempts?: number;
  readonly unattended?: boolean;
  readonly worktree?: boolean;
  readonly sandbox?: boolean;
}

export type Options = Omit<RunOptions, "agent" | "prompt">;

/** A check or a reviewer that has been emptied is declined. */
export function optionsOf(settings: Settings): Options {
  const given = (name: TextName): string | undefined => settings[name]?.trim() || undefined;
  const declinable = (name: TextName) => (settings[name] === undefined ? undefined : (given(name) ?? false));
  const usual: Options = settings.unattended ? UNATTENDED : {};
  return {
    ...usual,
    cwd: given("cwd"),
    base: given("base"),
    budget: given("budget"),
    check: declinable("check"),
    review: declinable("review"),
    approve: (given("approve") as ApproveMode | undefined) ?? usual.approve,
    onLimit: given("onLimit") ?? usual.onLimit,
    worktree: given("base") !== undefined || (settings.worktree ?? usual.worktree) || undefined,
    sandbox: (settings.sandbox ?? usual.sandbox) || undefined,
  };
}

/** What the config gives this agent in this place, with no check or reviewer named. */
export function useConfigured(agent: string | undefined, { cwd, worktree, approve }: Options): Preview | undefined {
  const [place] = useDebouncedValue(cwd, 300);
  const request = { agent, cwd: place, worktree, approve, prompt: "?" };
  return useQuery({ queryKey: ["seldom", "preview", request], queryFn: agent ? () => preview(request) : skipToken })
    .data;
}

/** A refusal begins with the option's name, or else quotes its value. */
export function fieldAtFault({ message }: Error, settings: Settings): TextName | undefined {
  const quoted = TEXTS.filter((name) => name !== "approve" && settings[name]?.trim())
    .filter((name) => message.includes(settings[name]!.trim()))
    .sort((a, b) => settings[b]!.length - settings[a]!.length);
  return TEXTS.find((name) => message.startsWith(`${name}:`)) ?? quoted[0];
}

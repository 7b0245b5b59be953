import { shellWords } from "../../../adapters/process/shell-words.ts";
import { describePrice } from "../../../machines/domain/money.ts";
import type { Preview } from "../../api/records.ts";
import { LASTING_SETTINGS, pickSettings } from "../../api/settings.ts";
import { counted, shownName } from "../../text/changes.ts";
import { columns } from "./columns.ts";
import { sandboxRows } from "./sandbox.ts";

export function describePreview(preview: Preview): string {
  const {
    agent,
    conversation,
    command,
    args,
    cwd,
    worktree,
    setUp,
    check,
    review,
    sandbox,
    budget,
    cost,
    limits,
    notices,
  } = preview;
  const fields = {
    agent,
    conversation,
    command: shellWords([command, ...args]),
    directory: worktree ? `a new worktree of ${cwd}` : cwd,
    copy: shownName([...(setUp?.copy ?? []), ...(setUp?.dependencies ?? [])].join(" ")) || null,
    setup: setUp?.command ?? null,
    install:
      shownName(setUp?.installs?.map(({ folder, command: line }) => `${line} (in ${folder})`).join(", ") ?? "") || null,
    check: check ? `${check.command} (up to ${counted(check.rounds, "turn")})` : null,
    review: review ? `${review.agent} (up to ${counted(review.rounds, "review")})` : null,
    ...pickSettings(LASTING_SETTINGS, preview),
    onLimit: preview.onLimit ?? null,
    budget: budget && `${budget} USD`,
    price: cost && describePrice(cost.price),
    estimate:
      cost && `${cost.price.per === "mtok" ? "at least " : ""}${cost.estimate.amount} ${cost.estimate.currency}`,
    ...limits,
    sandbox: sandbox === undefined ? null : sandbox ? "the deepest of these paths decides" : "its host's",
  };
  const rows = Object.entries(fields).flatMap(([name, value]) => (value === null ? [] : [[name, String(value)]]));
  return [
    columns([...rows, ...(sandbox ? sandboxRows(sandbox).map(([label, value]) => [`  ${label}`, value!]) : [])]),
    ...notices,
  ].join("\n");
}

import { type ApproveMode, type TaskGrant, tighter } from "../../../../machines/domain/approval.ts";
import { type ConfigSource, learnedRules } from "../../config/load.ts";
import type { Rule } from "../../config/schema.ts";
import { rulesFolder } from "../../learning/files.ts";
import { realPathIfUsable } from "../../policy/paths.ts";
import type { Policy } from "../../policy/policy.ts";
import type { JournalReader } from "../../runtime/step.ts";
import type { Services } from "../../services.ts";
import { checkOutputsOf, stateOf } from "../../workspaces/record-folders.ts";
import type { LiveJob } from "../live/live-job.ts";
import { rootConversationOf } from "./asking.ts";
import { rootsOf } from "./roots.ts";

/** The config's rules are those that the job began with. Learned ones are as they are now. */
function currentRules({ file }: ConfigSource, { config, settings }: LiveJob): readonly Rule[] {
  if (file === null) return config.rules;
  try {
    const learned = learnedRules(file, settings.configFile, settings.root);
    return [...config.rules.filter(({ name }) => name === undefined), ...learned];
  } catch {
    // A file that is half edited allows nothing, and still denies what it did.
    return config.rules.filter(({ name, action }) => name === undefined || action === "deny");
  }
}

function grantsReaching(journal: JournalReader, job: LiveJob, approve: ApproveMode): TaskGrant[] {
  const { grants = [] } = journal.conversations.get(rootConversationOf(job))!.settings;
  return grants.filter(({ mode }) => tighter(mode, approve) === mode);
}

/** Reads files, so never call it within a step. */
export function policyOf(
  { journal, options }: Pick<Services, "journal" | "options">,
  job: LiveJob,
  searchPath: string | undefined,
  approve = job.settings.approve,
): Policy {
  const { settings, config, conversation } = job;
  const configs = [settings.configFile, options.config.file].filter((file) => file !== null);
  const outputs = settings.check ? [checkOutputsOf(stateOf(options), journal.conversations.get(conversation.id)!)] : [];
  return {
    approve,
    roots: [...rootsOf(journal, job), ...outputs],
    cwd: conversation.cwd,
    rules: [...currentRules(options.config, job), ...(settings.agentRules ?? [])],
    grants: grantsReaching(journal, job, approve),
    searchPath: config.readCommands ? searchPath : undefined,
    ownFiles: configs.flatMap((file) => [file, rulesFolder(file)]).flatMap((file) => realPathIfUsable(file, "/") ?? []),
  };
}

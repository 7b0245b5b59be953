import type { ReactNode } from "react";
import type { Failure } from "../../../machines/domain/failure.ts";
import type { Job } from "../../api/records.ts";
import { resume } from "../data/start.ts";
import { type Action, ActionButton } from "./action.tsx";
import { ask } from "./confirm.tsx";

/** By the code of a job's failure: the limit that it would only meet again. */
const LIMITS: Readonly<Record<string, { name: string; label: string; placeholder: string } | undefined>> = {
  "job.timeout": { name: "timeout", label: "Time limit", placeholder: "as before, or such as 2h" },
  "limit.budget": { name: "budget", label: "Budget in USD", placeholder: "as before" },
};

/** The settings to resume with, or undefined for a no. */
export async function askForRoom(what: string, failure: Failure | undefined): Promise<object | undefined> {
  const limit = LIMITS[failure?.code ?? ""];
  if (!limit) return {};
  const { name, ...field } = limit;
  const value = await ask({ title: `Resume ${what}?`, text: "It was stopped at a limit.", verb: "Resume", field });
  return value === undefined ? undefined : { [name]: value || undefined };
}

async function resumeWithRoom({ id, conversation, outcome }: Job): Promise<void> {
  const limits = await askForRoom(conversation, outcome?.error);
  if (limits) await resume(id, limits);
}

export function ResumeButton({ job, action }: { job: Job; action: Action }): ReactNode {
  return (
    (job.resumable || job.dormant) && (
      <ActionButton
        size="compact-xs"
        action={action}
        does={() => resumeWithRoom(job)}
        aria-label={`Resume ${job.conversation}`}
      >
        Resume
      </ActionButton>
    )
  );
}

import type { ReactNode } from "react";
import type { Job } from "../../api/records.ts";
import { resume } from "../data/start.ts";
import { type Action, ActionButton } from "./action.tsx";

export function ResumeButton({ job, action }: { job: Job; action: Action }): ReactNode {
  return (
    (job.resumable || job.dormant) && (
      <ActionButton
        size="compact-xs"
        action={action}
        does={() => resume(job.id)}
        aria-label={`Resume ${job.conversation}`}
      >
        Resume
      </ActionButton>
    )
  );
}

import { Checkbox } from "@mantine/core";
import type { ReactNode } from "react";
import type { Job } from "../../api/records.ts";
import { revealed } from "../../text/safe.ts";
import { useDraft } from "../data/drafts.ts";
import { send } from "../data/start.ts";
import { Composer } from "./composer.tsx";

interface Props {
  readonly id: string;
  /** Its tree's, oldest first. */
  readonly jobs: readonly Job[];
  readonly closed: string | undefined;
}

/** A conversation keeps its check until it is told otherwise. */
export function FollowUp({ id, jobs, closed }: Props): ReactNode {
  const [checksAgain, setChecksAgain] = useDraft(`check again ${id}`, true);
  const command = jobs.findLast(({ conversation, check }) => conversation === id && check?.rounds)?.check?.command;
  return (
    <>
      {command !== undefined && closed === undefined && (
        <Checkbox
          size="xs"
          label={`Run the check after the follow-up: ${revealed(command)}`}
          checked={checksAgain}
          onChange={({ target }) => setChecksAgain(target.checked)}
        />
      )}
      <Composer
        name={`follow-up ${id}`}
        label="Follow up"
        verb="Send"
        rows={1}
        closed={closed}
        onSend={(prompt) => send(id, prompt, command !== undefined && !checksAgain ? false : command)}
      />
    </>
  );
}

import { Checkbox } from "@mantine/core";
import type { ReactNode } from "react";
import type { Job } from "../../api/records.ts";
import { useDraft } from "../data/drafts.ts";
import { send } from "../data/start.ts";
import { conversationLink } from "../route.ts";
import { Composer } from "./composer.tsx";
import { readable } from "./readable.ts";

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
  const name = `follow-up ${id}`;
  async function followUp(prompt: string): Promise<void> {
    await send(name, id, prompt, command !== undefined && !checksAgain ? false : command);
    // A link to a match or a job holds the transcript there, and the reply comes at the end.
    if (["at", "job"].some((place) => location.hash.startsWith(`${conversationLink(id)}?${place}=`)))
      location.hash = conversationLink(id);
  }
  return (
    <>
      {command !== undefined && closed === undefined && (
        <Checkbox
          size="xs"
          label={`Run the check after the follow-up: ${readable(command)}`}
          checked={checksAgain}
          onChange={({ target }) => setChecksAgain(target.checked)}
        />
      )}
      <Composer name={name} label="Follow up" verb="Send" rows={1} closed={closed} onSend={followUp} />
    </>
  );
}

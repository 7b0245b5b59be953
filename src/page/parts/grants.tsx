import { Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Conversation } from "../../api/records.ts";
import { patch, path } from "../data/http.ts";
import { ActionButton, useAction } from "./action.tsx";
import { Message } from "./message.tsx";
import { readable } from "./readable.ts";
import { Failure } from "./state.tsx";

/** What "Always" has allowed in this conversation's trees. */
export function Grants({ conversation: { id, grants } }: { conversation: Conversation }): ReactNode {
  const action = useAction();
  return (
    grants.length > 0 && (
      <details>
        <summary>Always allowed ({grants.length})</summary>
        {grants.map((revoke) => (
          <Group key={revoke} gap="xs" mt={4}>
            <Text size="sm" className="about">
              <Message>{readable(revoke)}</Message>
            </Text>
            <ActionButton size="compact-xs" action={action} does={() => patch(path`/conversations/${id}`, { revoke })}>
              Revoke
            </ActionButton>
          </Group>
        ))}
        <Failure error={action.error} />
      </details>
    )
  );
}

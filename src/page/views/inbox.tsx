import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { inboxQuery } from "../data/queries.ts";
import { Loaded } from "../parts/loaded.tsx";
import { Heading, Quiet } from "../parts/state.tsx";
import { Requests } from "../requests/requests.tsx";

export function Inbox(): ReactNode {
  return (
    <>
      <Heading>Inbox</Heading>
      <Loaded query={useQuery(inboxQuery)} what="the inbox">
        {(pending, isStale) => (
          <Requests pending={pending} empty={!isStale && <Quiet>Nothing waits for an answer.</Quiet>} />
        )}
      </Loaded>
    </>
  );
}

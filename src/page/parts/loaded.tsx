import { Button, Text } from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, use, useState } from "react";
import { ConnectionContext } from "../data/connection.ts";
import { Problem, Quiet } from "./state.tsx";

interface Props<Data> {
  readonly query: Pick<UseQueryResult<Data>, "data" | "error" | "dataUpdatedAt"> & { refetch(): Promise<unknown> };
  /** As in "Loading the inbox". */
  readonly what: string;
  readonly children: (data: Data, isStale: boolean) => ReactNode;
}

/** A query's four states: loading, failed, stale and fresh. */
export function Loaded<Data>({ query, what, children }: Props<Data>): ReactNode {
  const connection = use(ConnectionContext);
  const isAway = connection === "away" || connection === "refused";
  // A query without data forgets its error each time that it tries again.
  const [lastError, setLastError] = useState<Error | null>(null);
  const error = query.error ?? (query.data === undefined ? lastError : null);
  if (error !== lastError) setLastError(error);

  const failure = error && !isAway && (
    <>
      <Problem>{`Could not read ${what}: ${error.message}`}</Problem>
      <div>
        <Button size="compact-xs" variant="default" onClick={() => void query.refetch()}>
          Try again
        </Button>
      </div>
    </>
  );
  if (query.data === undefined)
    return failure || <Quiet>{isAway ? `Cannot read ${what} just now.` : `Loading ${what}…`}</Quiet>;
  const isStale = isAway || error !== null;
  return (
    <>
      {failure}
      {isStale && (
        <Text size="xs" c="dimmed" fs="italic">
          As of {new Date(query.dataUpdatedAt).toLocaleTimeString()}. This may have changed.
        </Text>
      )}
      {children(query.data, isStale)}
    </>
  );
}

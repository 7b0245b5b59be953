import { useQuery } from "@tanstack/react-query";
import { createContext, useState } from "react";
import { Refusal } from "./http.ts";
import { inboxQuery } from "./queries.ts";

export type Connection = "connecting" | "up" | "away" | "refused";

export const ConnectionContext = createContext<Connection>("connecting");

export function useWatchedConnection(): Connection {
  const { error, isSuccess } = useQuery(inboxQuery);
  const [known, setKnown] = useState<Connection>("connecting");
  // A query that has never had data forgets its error each time that it tries again.
  const isRefused = error instanceof Refusal && error.status === 401;
  const now = isSuccess ? "up" : isRefused ? "refused" : error ? "away" : known;
  if (now !== known) setKnown(now);
  return now;
}

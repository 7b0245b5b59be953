import { useInterval } from "@mantine/hooks";
import { useState } from "react";

/** The time, for what counts up or down. It draws its component again each second. */
export function useNow(): number {
  const [, setTick] = useState(0);
  useInterval(() => setTick((tick) => tick + 1), 1000, { autoInvoke: true });
  return Date.now();
}

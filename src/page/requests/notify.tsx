import { Button } from "@mantine/core";
import { useLocalStorage } from "@mantine/hooks";
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { Request } from "../data/queries.ts";

/** What is asked for stays out of it, since a notification can be read on a locked screen. Its tag makes one of all tabs'. */
function notify({ id, conversation }: Request): void {
  new Notification(`${conversation} waits for your answer`, { tag: id }).addEventListener("click", () => {
    location.hash = "#/inbox";
    focus();
  });
}

/** Turns the browser's notifications on and off, and sends one for each new request. */
export function NotifyButton({ pending }: { pending: readonly Request[] | undefined }): ReactNode {
  const [wanted, setWanted] = useLocalStorage({ key: "notify", defaultValue: false, getInitialValueInEffect: false });
  const [permission, setPermission] = useState(() =>
    "Notification" in window && isSecureContext ? Notification.permission : undefined,
  );
  const known = useRef<ReadonlySet<string>>(undefined);
  const isOn = wanted && permission === "granted";
  useEffect(() => {
    if (!pending) return;
    const before = known.current;
    known.current = new Set(pending.map(({ id }) => id));
    try {
      if (isOn && before) pending.filter(({ id }) => !before.has(id)).forEach(notify);
    } catch {
      // A phone's browser takes notifications only from a service worker.
      setPermission(undefined);
    }
  }, [pending, isOn]);

  async function toggle(): Promise<void> {
    setPermission(await Notification.requestPermission());
    setWanted(!isOn);
  }
  if (permission === undefined) return null;
  return (
    <Button size="compact-xs" variant={isOn ? "light" : "default"} aria-pressed={isOn} onClick={() => void toggle()}>
      {permission === "denied" && wanted ? "The browser blocks notifications" : "Notify me"}
    </Button>
  );
}

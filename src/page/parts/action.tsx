import { Button, type ButtonProps } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, use, useEffect, useRef, useState } from "react";
import { ConnectionContext } from "../data/connection.ts";
import { ARMING_TIME } from "./click-guard.ts";
import { noteFocus } from "./keep-focus.ts";

export interface Action {
  /** It is under way, or the daemon is not there to take it. */
  readonly blocked: boolean;
  readonly error: Error | null;
  readonly run: (work: () => Promise<unknown>) => void;
}

/** One for all the buttons that must not work at the same time. With `once`, none works again after a success. */
export function useAction({ once = false } = {}): Action {
  // A second click can come before the render that disables the button.
  const isTaken = useRef(false);
  const { isPending, isSuccess, error, mutate } = useMutation({
    mutationFn: ({ work }: { work: () => Promise<unknown>; restoreFocus: () => void }) => work(),
    onSettled(_, failure, { restoreFocus }) {
      isTaken.current = once && !failure;
      restoreFocus();
    },
  });
  function run(work: () => Promise<unknown>): void {
    if (isTaken.current) return;
    isTaken.current = true;
    mutate({ work, restoreFocus: noteFocus() });
  }
  return { blocked: use(ConnectionContext) !== "up" || isPending || (once && isSuccess), error, run };
}

/** False for a moment after a control has appeared, or what is named has changed. That also holds for a finger or a key. */
export function useArmed(position?: unknown): boolean {
  const key = JSON.stringify([position, use(ConnectionContext)]);
  const [armedFor, setArmedFor] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setArmedFor(key), ARMING_TIME);
    return () => clearTimeout(timer);
  }, [key]);
  return armedFor === key;
}

interface Props extends ButtonProps {
  readonly action: Action;
  readonly does: () => Promise<unknown>;
  readonly "aria-label"?: string;
}

export function ActionButton({ action, does, disabled, ...rest }: Props): ReactNode {
  return (
    <Button
      size="xs"
      variant="default"
      {...rest}
      disabled={action.blocked || disabled}
      onClick={() => action.run(does)}
    />
  );
}

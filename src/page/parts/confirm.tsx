import { Button, Group, Text, Title } from "@mantine/core";
import { type ReactNode, useEffect, useState } from "react";
import { useArmed } from "./action.tsx";

interface Confirmation {
  readonly title: string;
  readonly text: string;
  readonly verb: string;
}

type Asked = Confirmation & { readonly resolve: (agreed: boolean) => void };

let show: ((asked: Asked) => void) | undefined;

export const confirm = (confirmation: Confirmation): Promise<boolean> =>
  new Promise((resolve) => show!({ ...confirmation, resolve }));

/** A question is about the screen on which it was asked, so leaving that is a no. */
function open(dialog: HTMLDialogElement): () => void {
  const close = (): void => dialog.close();
  dialog.showModal();
  addEventListener("hashchange", close);
  return () => removeEventListener("hashchange", close);
}

/** The browser's own element, since Mantine's writes a <style>, which the content security policy forbids. */
function Dialog({ title, text, verb, onClose }: Confirmation & { onClose: (agreed: boolean) => void }): ReactNode {
  const armed = useArmed();
  return (
    <dialog ref={open} aria-label={title} onClose={({ currentTarget }) => onClose(currentTarget.returnValue === "yes")}>
      <Title order={2} size="h5">
        {title}
      </Title>
      <Text my="sm" className="problem">
        {text}
      </Text>
      <Group component="form" justify="flex-end" gap="xs" {...{ method: "dialog" }}>
        <Button type="submit" variant="default">
          Cancel
        </Button>
        <Button type="submit" value="yes" disabled={!armed}>
          {verb}
        </Button>
      </Group>
    </dialog>
  );
}

/** Shows what `confirm` asks, one at a time. */
export function Confirmations(): ReactNode {
  const [queue, setQueue] = useState<readonly (Asked & { key: number })[]>([]);
  useEffect(() => {
    let key = 0;
    show = (asked) => setQueue((before) => [...before, { ...asked, key: ++key }]);
  }, []);
  if (!queue[0]) return null;
  const { key, resolve, ...confirmation } = queue[0];
  function onClose(agreed: boolean): void {
    setQueue((before) => before.slice(1));
    resolve(agreed);
  }
  return <Dialog key={key} {...confirmation} onClose={onClose} />;
}

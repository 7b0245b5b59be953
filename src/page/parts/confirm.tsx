import { Button, Group, Text, TextInput, Title } from "@mantine/core";
import { type ReactNode, useEffect, useState } from "react";
import { useArmed } from "./action.tsx";
import { Message } from "./message.tsx";

interface Confirmation {
  readonly title: string;
  readonly text: string;
  readonly verb: string;
  /** What is agreed to, shown after the text. */
  readonly details?: ReactNode;
  /** One thing to fill in. */
  readonly field?: { readonly label: string; readonly placeholder: string };
}

type Answer = string | undefined;
type Asked = Confirmation & { readonly resolve: (answer: Answer) => void };

let show: ((asked: Asked) => void) | undefined;

/** Resolves with what is in the field, or with undefined for a no. */
export const ask = (confirmation: Confirmation): Promise<Answer> =>
  new Promise((resolve) => show!({ ...confirmation, resolve }));

export const confirm = async (confirmation: Confirmation): Promise<boolean> => (await ask(confirmation)) !== undefined;

/** A question is about the screen on which it was asked, so leaving that is a no. */
function open(dialog: HTMLDialogElement): () => void {
  const close = (): void => dialog.close();
  dialog.showModal();
  addEventListener("hashchange", close);
  return () => removeEventListener("hashchange", close);
}

/** The browser's own element, since Mantine's writes a <style>, which the content security policy forbids. */
function Dialog({ title, text, verb, details, field, resolve }: Asked): ReactNode {
  const [armed, [typed, setTyped]] = [useArmed(), useState("")];
  return (
    <dialog
      ref={open}
      aria-label={title}
      onClose={({ currentTarget }) => resolve(currentTarget.returnValue === "yes" ? typed.trim() : undefined)}
    >
      <form method="dialog">
        <Title order={2} size="h5">
          {title}
        </Title>
        <Text my="sm" className="problem">
          <Message>{text}</Message>
        </Text>
        {details}
        {field && <TextInput {...field} value={typed} onChange={({ target }) => setTyped(target.value)} />}
        <Group justify="flex-end" gap="xs" mt="sm">
          <Button variant="default" onClick={({ currentTarget }) => currentTarget.closest("dialog")!.close()}>
            Cancel
          </Button>
          <Button type="submit" value="yes" disabled={!armed}>
            {verb}
          </Button>
        </Group>
      </form>
    </dialog>
  );
}

/** Shows what `ask` asks, one at a time. */
export function Confirmations(): ReactNode {
  const [queue, setQueue] = useState<readonly (Asked & { key: number })[]>([]);
  useEffect(() => {
    let key = 0;
    show = (asked) => setQueue((before) => [...before, { ...asked, key: ++key }]);
  }, []);
  if (!queue[0]) return null;
  const { key, resolve, ...confirmation } = queue[0];
  function close(answer: Answer): void {
    setQueue((before) => before.slice(1));
    resolve(answer);
  }
  return <Dialog key={key} {...confirmation} resolve={close} />;
}

import { Button, Group, Textarea } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { useAction } from "../hooks.ts";
import { Problem } from "./state.tsx";

interface Props {
  readonly label: string;
  readonly verb: string;
  readonly rows: number;
  readonly onSend: (prompt: string) => Promise<unknown>;
}

/** A prompt stays in the box until it has been taken. */
export function Composer({ label, verb, rows, onSend }: Props): ReactNode {
  const [prompt, setPrompt] = useState("");
  const { busy, error, run } = useAction();
  const ready = !busy && prompt.trim() !== "";
  const send = (): void => (ready ? run(() => onSend(prompt).then(() => setPrompt(""))) : undefined);
  return (
    <>
      <Problem>{error}</Problem>
      <Group align="flex-end" gap="xs" wrap="nowrap">
        <Textarea
          flex={1}
          rows={rows}
          aria-label={label}
          placeholder={`${label} (Ctrl+Enter)`}
          value={prompt}
          onChange={({ target }) => setPrompt(target.value)}
          onKeyDown={({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && send()}
        />
        <Button disabled={!ready} onClick={send}>
          {verb}
        </Button>
      </Group>
    </>
  );
}

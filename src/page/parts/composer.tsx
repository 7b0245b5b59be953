import { Textarea } from "@mantine/core";
import { type ReactNode, useRef } from "react";
import { readDraft, useDraft, writeDraft } from "../data/drafts.ts";
import { forgetAttempt } from "../data/start.ts";
import { ActionButton, useAction } from "./action.tsx";
import { Failure, Quiet } from "./state.tsx";

interface Props {
  /** The name of its draft. */
  readonly name: string;
  readonly label: string;
  readonly verb: string;
  readonly rows: number;
  /** Why nothing can be sent. What has been typed can still be copied. */
  readonly closed?: string;
  /** Settings, which stand between the prompt and the button. */
  readonly children?: ReactNode;
  readonly onSend: (prompt: string) => Promise<unknown>;
}

/** A prompt stays in the box until it has been taken. */
export function Composer({ name, label, verb, rows, closed, children, onSend }: Props): ReactNode {
  const [prompt, setPrompt] = useDraft(name, "");
  const action = useAction();
  const ready = closed === undefined && prompt.trim() !== "";
  const box = useRef<HTMLTextAreaElement>(null);
  function type(text: string): void {
    if (text.trim().length <= 1) forgetAttempt(name);
    setPrompt(text);
  }
  async function send(): Promise<void> {
    // The button is about to be disabled, and would lose the focus only at some later frame.
    box.current?.focus({ preventScroll: true });
    await onSend(prompt);
    const typed = readDraft(name, "");
    if (typed.startsWith(prompt)) writeDraft(name, typed.slice(prompt.length).trimStart());
  }
  return (
    <>
      {closed !== undefined && <Quiet>{closed}</Quiet>}
      {(closed === undefined || prompt !== "") && (
        <div className="composer" data-stacked={children ? "" : undefined}>
          <Textarea
            ref={box}
            rows={rows}
            resize="vertical"
            aria-label={label}
            placeholder={`${label} (Ctrl+Enter)`}
            autoFocus={children !== undefined}
            value={prompt}
            onPaste={() => forgetAttempt(name)}
            onChange={({ target }) => type(target.value)}
            onKeyDown={({ key, ctrlKey, metaKey }) =>
              key === "Enter" && (ctrlKey || metaKey) && ready && !action.blocked && action.run(send)
            }
          />
          {children}
          <ActionButton size="sm" variant="filled" action={action} does={send} disabled={!ready}>
            {verb}
          </ActionButton>
        </div>
      )}
      <Failure error={action.error} />
    </>
  );
}

import { Button } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { readable, withoutCrlf } from "./readable.ts";

const CHARACTERS_AT_FIRST = 20_000;

export function ShowAll({ onClick }: { onClick: () => void }): ReactNode {
  return (
    <Button size="compact-xs" variant="light" color="orange" onClick={onClick}>
      There is more. Show all
    </Button>
  );
}

/** Text with nothing dropped and nothing invisible. */
export function Exact({ value, isCommand }: { value: unknown; isCommand?: boolean }): ReactNode {
  const [all, setAll] = useState(false);
  const whole = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  // To a shell, a carriage return is part of a word.
  const text = isCommand ? whole : withoutCrlf(whole);
  const cut = !all && text.length > CHARACTERS_AT_FIRST;
  return (
    <pre className="exact">
      {readable(cut ? text.slice(0, CHARACTERS_AT_FIRST) : text)}
      {cut && <ShowAll onClick={() => setAll(true)} />}
    </pre>
  );
}

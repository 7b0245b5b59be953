import { Button } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { revealed } from "../../text/safe.ts";

const CHARACTERS_AT_FIRST = 20_000;

export function ShowAll({ onClick }: { onClick: () => void }): ReactNode {
  return (
    <Button size="compact-xs" variant="light" color="orange" onClick={onClick}>
      There is more. Show all
    </Button>
  );
}

/** Text with nothing dropped and nothing invisible. */
export function Exact({ value }: { value: unknown }): ReactNode {
  const [all, setAll] = useState(false);
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  const cut = !all && text.length > CHARACTERS_AT_FIRST;
  return (
    <pre className="exact">
      {revealed(cut ? text.slice(0, CHARACTERS_AT_FIRST) : text)}
      {cut && <ShowAll onClick={() => setAll(true)} />}
    </pre>
  );
}

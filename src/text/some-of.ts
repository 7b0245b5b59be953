import { shownName } from "./changes.ts";

const NAMED = 10;

/** The first few names, and how many more there are. */
export function someOf(names: readonly string[]): string {
  return (
    names.slice(0, NAMED).map(shownName).join(", ") + (names.length > NAMED ? ` and ${names.length - NAMED} more` : "")
  );
}

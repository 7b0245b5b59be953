import type { Secrets } from "./secrets.ts";

/** Hides what `Secrets.hide` would in the whole text, wherever the pieces were cut. */
export async function* hideInPieces(secrets: Secrets, pieces: AsyncIterable<string>): AsyncGenerator<string> {
  let held = "";
  for await (const piece of pieces) {
    held += piece;
    const cut = held.length - secrets.openEnd(held);
    const [shown, rest] = [secrets.hide(held.slice(0, cut)), held.slice(cut)];
    // What could be the beginning of one credential may be the end of another.
    if (rest !== "" && shown + secrets.hide(rest) !== secrets.hide(held)) continue;
    held = rest;
    yield shown;
  }
  if (held !== "") yield secrets.hide(held);
}

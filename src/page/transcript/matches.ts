// Where a transcript has a text that was searched for.
import { textOf } from "../../../machines/domain/content.ts";
import type { Event } from "../../../machines/domain/events.ts";

export interface Match {
  readonly entry: number;
  /** Which of those in the entry. */
  readonly place: number;
}

/** For so long after a jump the list may still move, as it measures its entries. */
const SETTLING_TIME = 1500;
const GESTURES = ["wheel", "keydown", "touchmove", "pointerdown"];

const patternOf = (text: string): RegExp => new RegExp(text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "giu");

function wordsOf(event: Event): string {
  if (event.type === "job_started") return textOf(event.prompt);
  if (event.type === "message") return event.text;
  return (event.type === "tool" ? event.title : event.type === "job_ended" && event.error?.message) || "";
}

export function matchesIn(entries: readonly Event[], text: string): Match[] {
  if (text === "") return [];
  const pattern = patternOf(text);
  return entries.flatMap(
    (event, entry) =>
      wordsOf(event)
        .match(pattern)
        ?.map((_, place) => ({ entry, place })) ?? [],
  );
}

function rangesIn(element: Element, text: string): Range[] {
  const [walker, nodes] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), [] as [Node, number][]];
  let whole = "";
  while (walker.nextNode()) {
    nodes.push([walker.currentNode, whole.length]);
    whole += walker.currentNode.nodeValue;
  }
  function pointAt(offset: number): [Node, number] {
    const [node, start] = nodes.findLast(([, begins]) => begins <= offset)!;
    return [node, offset - start];
  }
  return [...whole.matchAll(patternOf(text))].map(({ index, 0: { length } }) => {
    const range = new Range();
    range.setStart(...pointAt(index));
    range.setEnd(...pointAt(index + length));
    return range;
  });
}

/** Marks the word in the entry that is found, and holds it in view until the list has settled or the reader takes over. */
export function showMatch(scroller: HTMLElement, text: string, place: number): () => void {
  const leaving = new AbortController();
  let until = Infinity;
  for (const type of GESTURES)
    scroller.addEventListener(type, () => (until = 0), { signal: leaving.signal, passive: true });
  function hold(now: number): void {
    if (leaving.signal.aborted || now > until) return;
    requestAnimationFrame(hold);
    const entry = scroller.querySelector("[data-found] > div");
    if (!entry?.checkVisibility({ visibilityProperty: true })) return;
    until = Math.min(until, now + SETTLING_TIME);
    const ranges = rangesIn(entry, text);
    const range = ranges[place] ?? ranges.at(-1);
    if (!range) return;
    CSS.highlights?.set("match", new Highlight(range));
    const [word, view] = [range.getBoundingClientRect(), scroller.getBoundingClientRect()];
    if (word.top < view.top || word.bottom > view.bottom) scroller.scrollTop += word.top - view.top - view.height / 3;
  }
  requestAnimationFrame(hold);
  return () => (leaving.abort(), void CSS.highlights?.delete("match"));
}

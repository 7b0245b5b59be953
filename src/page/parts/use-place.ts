import { type RefObject, useLayoutEffect, useRef } from "react";
import { isFocusLost } from "./keep-focus.ts";

/** By the state of an entry in the history. */
const scrollTops = new Map<unknown, number>();

/** For the element that scrolls. A new screen begins at its top and has the focus, and Back returns to where the reader was. */
export function usePlace(address: string): RefObject<HTMLElement | null> {
  const [main, shown] = [useRef<HTMLElement>(null), useRef(address)];
  useLayoutEffect(() => {
    if (history.state === null) history.replaceState(Math.random(), "");
    const [box, entry] = [main.current!, history.state as unknown];
    box.scrollTop = scrollTops.get(entry) ?? 0;
    if (shown.current !== address && isFocusLost()) box.focus({ preventScroll: true });
    shown.current = address;
    const note = (): void => void scrollTops.set(entry, box.scrollTop);
    // A scroll is told of only with the next frame, and a link may be followed before that.
    const types = ["scroll", "click"];
    for (const type of types) box.addEventListener(type, note, { passive: true });
    return () => types.forEach((type) => box.removeEventListener(type, note));
  }, [address]);
  return main;
}

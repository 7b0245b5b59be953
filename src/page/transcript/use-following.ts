import { useEffect, useState } from "react";

/** A scroll this soon after a wheel, a key or a touch is the reader's. The list also scrolls by itself, as it measures. */
const GESTURE_TIME = 1000;
const NEAR = 8;
const GESTURES = ["wheel", "keydown", "touchmove"];

/** Keeps a list at its end until the reader scrolls up, and again from when they scroll back down. */
export function useFollowing(
  scroller: HTMLElement | null,
  atFirst: boolean,
): readonly [boolean, (following: boolean) => void] {
  const [following, setFollowing] = useState(atFirst);
  useEffect(() => {
    if (!scroller) return undefined;
    const leaving = new AbortController();
    const on = (target: EventTarget, type: string, listener: () => unknown): void =>
      target.addEventListener(type, listener, { signal: leaving.signal, passive: true });
    let [gestureAt, isPressing, top] = [-Infinity, false, scroller.scrollTop];
    const isReaders = (): boolean => isPressing || performance.now() - gestureAt < GESTURE_TIME;
    const distance = (): number => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

    for (const type of GESTURES) on(scroller, type, () => (gestureAt = performance.now()));
    on(scroller, "pointerdown", () => (isPressing = true));
    for (const type of ["pointerup", "pointercancel"]) on(window, type, () => (isPressing = false));
    let hasLeft = false;
    on(scroller, "scroll", () => {
      const isAtEnd = distance() < NEAR;
      if (isReaders() && (isAtEnd || scroller.scrollTop < top)) setFollowing(!(hasLeft = !isAtEnd));
      else if (following && !isAtEnd) keepToEnd();
      top = scroller.scrollTop;
    });

    function keepToEnd(): void {
      if (!hasLeft) scroller!.scrollTop = scroller!.scrollHeight;
    }
    // The list's height changes as it measures, in more ways than it reports.
    const sizes = new ResizeObserver(keepToEnd);
    if (following)
      for (const box of [scroller, scroller.querySelector("[data-testid=virtuoso-item-list]")!])
        sizes.observe(box, { box: "border-box" });
    return () => (leaving.abort(), sizes.disconnect());
  }, [scroller, following]);
  return [following, setFollowing];
}

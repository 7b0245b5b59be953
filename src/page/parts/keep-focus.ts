export const isFocusLost = (): boolean => document.activeElement === document.body;

/** A control loses the focus when it is disabled or removed. Returns a function that gives it back, or else to what was around it. */
export function noteFocus(): () => void {
  const around: HTMLElement[] = [];
  for (let one = document.activeElement; one instanceof HTMLElement; one = one.parentElement) around.push(one);
  function restore(): void {
    for (const one of around) if (isFocusLost()) one.focus({ preventScroll: true });
  }
  // The first frame draws what the action has changed.
  return () => requestAnimationFrame(() => requestAnimationFrame(restore));
}

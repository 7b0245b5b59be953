// No control takes a click that may have been meant for what stood in its place.

/** Longer than a double click, and than it takes to notice that something else now stands under the pointer. */
export const ARMING_TIME = 600;
/** In pixels: how far a hand strays between the two halves of a double click or tap. */
const STRAY = { mouse: 8, touch: 24 };
const CONTROLS = "button, a, summary, label, input";

const controlAt = ({ clientX, clientY }: PointerEvent): Element | null =>
  document.elementFromPoint(clientX, clientY)?.closest(CONTROLS) ?? null;

const hasStayed = (from: PointerEvent, to: PointerEvent): boolean =>
  Math.hypot(to.clientX - from.clientX, to.clientY - from.clientY) <=
  (to.pointerType === "mouse" ? STRAY.mouse : STRAY.touch);

/** It asks only what is under the pointer, so the cause does not matter: a removal, a scroll, an event or another screen. */
export function guardClicks(): void {
  let rest: { readonly event: PointerEvent; readonly control: Element | null } | undefined;
  let arrival: { readonly at: number; readonly control: Element | null } | undefined;
  let lastClick: PointerEvent | undefined;
  let ignores = false;

  function follow(event: PointerEvent): void {
    const there = rest && controlAt(rest.event);
    if (there && there !== rest!.control) arrival = { at: event.timeStamp, control: there };
    // A finger rests nowhere.
    rest = event.pointerType === "touch" ? undefined : { event, control: controlAt(event) };
    if (arrival?.control !== rest?.control) arrival = undefined;
    if (lastClick && !hasStayed(lastClick, event)) lastClick = undefined;
  }

  function press(event: PointerEvent): void {
    follow(event);
    ignores = [arrival?.at, lastClick?.timeStamp].some((at) => at !== undefined && event.timeStamp - at < ARMING_TIME);
  }

  function click(event: MouseEvent): void {
    const isByKeyboard = event.detail === 0;
    if (!ignores || isByKeyboard || !(event.target as Element).closest(CONTROLS)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  // A browser sends `pointerover` also when the page has moved under a pointer that has not.
  for (const type of ["pointerover", "pointermove"] as const) addEventListener(type, follow, true);
  addEventListener("pointerdown", press, true);
  addEventListener("pointerup", (event) => (lastClick = event), true);
  addEventListener("click", click, true);
}

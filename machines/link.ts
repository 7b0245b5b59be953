import { setup } from "xstate";
import { commandOf, type Stamped } from "./domain/command.ts";

/** A short break is mended in silence. After `patience` the host counts as away, and is tried less often. */
export const LINK_CLOCKS = { patience: 3000, soon: 250, seldom: 2000 } as const;

export type LinkEvent = { readonly type: "failed" | "reached" | "due" | "end" };
export type LinkCommand = { readonly type: "retry" | "lose" | "regain" };

const chart = setup({
  types: {} as { events: Stamped<LinkEvent> },
  actions: { command: commandOf<LinkCommand>() },
});

const order = (type: LinkCommand["type"]) => ({ type: "command", params: { type } }) as const;
const retryIn = (delay: number) =>
  chart.raise(({ event }) => ({ type: "due", at: event.at + delay }), { delay, id: "retry" });

/** The way to the host of a remote job. It never gives up, since a host that is away says nothing about the job. */
export const linkMachine = chart.createMachine({
  id: "link",
  initial: "up",
  on: { due: { actions: order("retry") }, reached: ".up", end: ".ended" },
  states: {
    up: { on: { failed: { target: "wavering", actions: retryIn(LINK_CLOCKS.soon) } } },
    wavering: {
      after: { [LINK_CLOCKS.patience]: "away" },
      on: { failed: { actions: retryIn(LINK_CLOCKS.soon) } },
    },
    away: { entry: order("lose"), exit: order("regain"), on: { failed: { actions: retryIn(LINK_CLOCKS.seldom) } } },
    ended: { type: "final" },
  },
});

import { createMachine, transition } from "xstate";
import { getShortestPaths } from "xstate/graph";

export type Deed =
  | "reply"
  | "fail"
  | "crash"
  | "hang"
  | "ask"
  | "allow"
  | "deny"
  | "cancel"
  | "cancel at once"
  | "stop the idle agent"
  | "close";

const prompts = {
  reply: "idle",
  fail: "failed",
  crash: "gone",
  hang: "working",
  ask: "asking",
  "cancel at once": "gone",
};

/** A conversation as its adapter lives it. `gone` has a history and perhaps no process, so the next turn may resume. */
const model = createMachine({
  types: {} as { events: { readonly type: Deed } },
  initial: "new",
  states: {
    new: { on: prompts },
    idle: { on: { ...prompts, "stop the idle agent": "gone", close: "closed" } },
    failed: { on: { reply: "idle" } },
    gone: { on: { reply: "idle", ask: "asking" } },
    working: { on: { cancel: "gone", close: "closed" } },
    asking: { on: { allow: "idle", deny: "idle", cancel: "gone", close: "closed" } },
    closed: {},
  },
});

/** How to bring a path to an end from each state. The last reply shows that the agent is still of use. */
const ENDINGS: Readonly<Record<string, readonly Deed[]>> = {
  working: ["cancel", "reply"],
  asking: ["allow", "reply"],
  closed: [],
};

/** A path through each edge that these deeds can reach. */
export function adapterPaths(can: (deed: Deed) => boolean): Deed[][] {
  const events = (model.events as Deed[]).filter(can).map((type) => ({ type }));
  const paths = getShortestPaths(model, { events }).flatMap(({ state, steps }) =>
    events
      .filter((event) => state.can(event))
      .map((event) => {
        const ending =
          ENDINGS[transition(model, state, event)[0].value as string] ??
          (event.type === "reply" ? [] : ["reply" as const]);
        return [...steps.slice(1).map((step) => step.event.type), event.type, ...ending];
      }),
  );
  return [...new Map(paths.map((path) => [path.join(), path])).values()];
}

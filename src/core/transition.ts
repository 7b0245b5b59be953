import type { AnyActorScope, AnyMachineSnapshot, AnyStateMachine, EventObject } from "xstate";

export type Action =
  | { readonly type: "command"; readonly params: { readonly type: string } }
  | {
      readonly type: "xstate.raise";
      readonly params: { readonly id: string; readonly delay?: number; readonly event: object };
    }
  | { readonly type: "xstate.cancel"; readonly params: { readonly sendId: string } };

export type Step = readonly [snapshot: AnyMachineSnapshot, actions: readonly Action[]];

const nothing = (): void => {};
const system = { _sendInspectionEvent: nothing };

// XState's own `transition` builds and throws away a whole actor to get such a scope, which is three quarters of its cost.
// Our charts spawn and emit nothing, so this is all of a scope that they need.
function collecting(compute: (scope: AnyActorScope) => AnyMachineSnapshot): Step {
  const actions: Action[] = [];
  const scope = { self: {}, system, defer: nothing, actionExecutor: (action: Action) => actions.push(action) };
  return [compute(scope as unknown as AnyActorScope), actions];
}

export function initialStep(machine: AnyStateMachine, input: unknown): Step {
  return collecting((scope) => machine.getInitialSnapshot(scope, input) as AnyMachineSnapshot);
}

/** Pure: the next snapshot, and what is to be done about it. */
export function nextStep(machine: AnyStateMachine, snapshot: AnyMachineSnapshot, event: EventObject): Step {
  return collecting((scope) => machine.transition(snapshot, event, scope) as AnyMachineSnapshot);
}

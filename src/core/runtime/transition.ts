import type { AnyActorScope, AnyMachineSnapshot, AnyStateMachine, EventObject, InputFrom, SnapshotFrom } from "xstate";
import type { Refusal } from "../../../machines/domain/command.ts";
import { errorOf } from "../../../machines/domain/failure.ts";

export type Action =
  | { readonly type: "command"; readonly params: { readonly type: string } }
  | {
      readonly type: "xstate.raise";
      readonly params: { readonly id: string; readonly delay?: number; readonly event: object };
    }
  | { readonly type: "xstate.cancel"; readonly params: { readonly sendId: string } };

export type Transition = readonly [snapshot: AnyMachineSnapshot, actions: readonly Action[]];

const KNOWN: readonly string[] = ["command", "xstate.raise", "xstate.cancel"] satisfies Action["type"][];

const nothing = (): void => {};
const system = { _sendInspectionEvent: nothing };

// XState's own `transition` builds and throws away a whole actor to get such a scope, which is three quarters of its cost.
// Our charts spawn and emit nothing, so this is all of a scope that they need.
function collecting(compute: (scope: AnyActorScope) => AnyMachineSnapshot): Transition {
  const actions: Action[] = [];
  function actionExecutor(action: Action): void {
    if (!KNOWN.includes(action.type))
      throw new Error(`A chart has the action "${action.type}", which nothing would perform. Make it a command.`);
    actions.push(action);
  }
  const scope = { self: {}, system, defer: nothing, actionExecutor };
  return [compute(scope as unknown as AnyActorScope), actions];
}

export function firstTransition(machine: AnyStateMachine, input: unknown): Transition {
  return collecting((scope) => machine.getInitialSnapshot(scope, input) as AnyMachineSnapshot);
}

/** Pure: the next snapshot, and what is to be done about it. */
export function nextTransition(machine: AnyStateMachine, snapshot: AnyMachineSnapshot, event: EventObject): Transition {
  return collecting((scope) => machine.transition(snapshot, event, scope) as AnyMachineSnapshot);
}

export function throwIfRefused([, actions]: Transition): void {
  const refusal = actions.find((action) => action.type === "command" && action.params.type === "refuse");
  if (refusal) throw errorOf((refusal.params as Refusal).failure);
}

/** For a machine that lives in the journal alone: where an event would take it. Throws if the chart refuses. */
export function consult<Machine extends AnyStateMachine>(
  machine: Machine,
  input: InputFrom<Machine>,
  event?: EventObject,
): SnapshotFrom<Machine> {
  const [initial] = firstTransition(machine, input);
  const step: Transition = event ? nextTransition(machine, initial, event) : [initial, []];
  throwIfRefused(step);
  return step[0] as SnapshotFrom<Machine>;
}

import { fromTransition, getNextTransitions, initialTransition, transition } from "xstate";
import { getAdjacencyMap, getShortestPaths } from "xstate/graph";

/** The events of the timers that run in this state, each with the name of its delay. */
export function timers(snapshot) {
  const types = new Set(getNextTransitions(snapshot).map(({ eventType }) => eventType));
  return [...types]
    .filter((type) => type.startsWith("xstate.after."))
    .map((type) => ({ type, delay: type.split(".")[2] }));
}

/**
 * A path for every edge of the chart: the shortest way to a state, and then one event.
 *
 * `offer(snapshot, notes)` lists what can happen next. Where the core answers by itself, it lists that one event,
 * marked `byItself`. `note` keeps what the world knows and the chart does not.
 */
export function edgePaths(machine, { input, offer, note = (notes) => notes }) {
  const step = ({ snapshot, notes }, event) => {
    const [next, actions] = transition(machine, snapshot, { ...event, at: 0 });
    const refusal = actions.find(({ params }) => params?.type === "refuse")?.params.failure.code;
    return { snapshot: next, notes: note(notes, event, snapshot), refusal };
  };
  const logic = fromTransition(step, { snapshot: initialTransition(machine, input)[0], notes: {} });
  const serializeState = ({ context: { snapshot, ...rest } }) =>
    JSON.stringify([snapshot.value, snapshot.context, rest]);
  const events = ({ context: { snapshot, notes } }) => (snapshot.status === "done" ? [] : offer(snapshot, notes));
  const options = { events, serializeState, limit: 50_000 };
  const edges = getAdjacencyMap(logic, options);

  return getShortestPaths(logic, options).flatMap((path) =>
    Object.values(edges[serializeState(path.state)].transitions).map((edge) => {
      const steps = [...path.steps.slice(1), edge].map(({ event, state }) => ({
        event,
        ...state.context,
        // The real machine passes through such a state within one step, so it cannot be seen there.
        passing: events(state).some((next) => next.byItself),
      }));
      return {
        from: path.state.context.snapshot,
        steps,
        story: steps.map(({ event }) => event.delay ?? event.type).join(" → "),
      };
    }),
  );
}

/** The chart's states in which no path ever stands. */
export function unvisited(machine, paths) {
  const snapshots = paths.flatMap(({ from, steps }) => [from, steps.at(-1).snapshot]);
  const seen = new Set(snapshots.flatMap((snapshot) => snapshot._nodes.map(({ id }) => id)));
  const all = (node) => Object.values(node.states).flatMap((child) => [child.id, ...all(child)]);
  return all(machine.root).filter((id) => !seen.has(id));
}

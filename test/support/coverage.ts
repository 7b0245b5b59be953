import { enqueueActions } from "xstate";

const nodesOf = (node) => [node, ...Object.values(node.states).flatMap(nodesOf)];

/**
 * Marks each transition of these machines as it is taken. Returns a function that lists those never taken.
 * Paths must be generated before this is called, or generating them would count.
 */
export function watchTransitions(...machines) {
  const unwalked = new Set();
  for (const node of machines.flatMap(({ root }) => nodesOf(root))) {
    for (const [event, candidates] of [...node.transitions, ["(always)", node.always ?? []]]) {
      for (const [index, transition] of candidates.entries()) {
        const name = `${node.id} on ${event.replace(`.${node.id}`, "")}${candidates.length > 1 ? ` #${index + 1}` : ""}`;
        unwalked.add(name);
        transition.actions = [...transition.actions, enqueueActions(() => void unwalked.delete(name))];
      }
    }
  }
  return () => [...unwalked];
}

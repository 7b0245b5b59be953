// Prints machines/README.md from the charts. `npm run draw` stores it.
import { readdirSync } from "node:fs";

const folder = new URL("../machines/", import.meta.url);
const idOf = (node) => node.id.replaceAll(".", "_");

/** A guard without a name is shown as its own code. */
function guardOf(guard) {
  if (typeof guard === "string") return guard;
  if (guard.guards) return `not ${guardOf(guard.guards[0])}`;
  return String(guard)
    .replace(/^[^]*?=>/, "")
    .replace(/(context|event)\./g, "")
    .replace(/\s+/g, " ")
    .replace(/ \./g, ".")
    .trim();
}

function labelOf(event, { guard }) {
  const trigger = event.replace(/^xstate\.after\.(\w+).*/, "after $1");
  // Mermaid reads these as syntax or markup.
  return `${trigger}${guard ? ` [${guardOf(guard)}]` : ""}`
    .trim()
    .replace(/[<>"&:;]/g, (sign) => `#${sign.charCodeAt(0)};`);
}

const transitionsOf = (node) =>
  [...node.transitions, ["", node.always ?? []]].flatMap(([event, all]) =>
    all.map((transition) => [event, transition]),
  );
const below = (node) => Object.values(node.states).flatMap((child) => [child, ...below(child)]);

function states(node) {
  const children = Object.values(node.states);
  const nested = (child) =>
    /compound|parallel/.test(child.type)
      ? [`state ${idOf(child)} {`, ...states(child).map((line) => `  ${line}`), "}"]
      : [];
  const drawn = children.map((child) => [`state "${child.key}" as ${idOf(child)}`, ...nested(child)]);
  if (node.type === "parallel") return drawn.flatMap((region, index) => (index > 0 ? ["--", ...region] : region));
  return [
    ...drawn.flat(),
    `[*] --> ${idOf(node.initial.target[0])}`,
    ...children.filter(({ type }) => type === "final").map((child) => `${idOf(child)} --> [*]`),
  ];
}

function section({ id, root }) {
  const nodes = [root, ...below(root)];
  const moving = nodes.flatMap((node) =>
    transitionsOf(node).flatMap(([event, transition]) => (transition.target ? [[node, event, transition]] : [])),
  );
  const edges = moving.map(([node, event, transition]) =>
    `${idOf(node)} --> ${idOf(transition.target[0])}: ${labelOf(event, transition)}`.replace(/: $/, ""),
  );
  const anywhere = moving.some(([node]) => node === root) ? [`state "any state" as ${id}`] : [];
  const staying = nodes.flatMap((node) => {
    const events = new Set(
      transitionsOf(node).flatMap(([event, { target }]) => (target ? [] : `\`${event || "always"}\``)),
    );
    return events.size === 0
      ? []
      : `- ${node === root ? "anywhere" : `in \`${node.path.join(".")}\``}: ${[...events].join(", ")}`;
  });
  const diagram = ["stateDiagram-v2", ...[...states(root), ...anywhere, ...edges].map((line) => `  ${line}`)].join(
    "\n",
  );
  return [
    `## ${id}`,
    `\`\`\`mermaid\n${diagram}\n\`\`\``,
    ...(staying.length > 0 ? ["Handled without a change of state:", staying.join("\n")] : []),
  ];
}

const modules = await Promise.all(
  readdirSync(folder)
    .filter((name) => name.endsWith(".ts"))
    .toSorted()
    .map((name) => import(new URL(name, folder))),
);
const machines = modules.flatMap(Object.values).filter((value) => value?.root?.states);
const introduction =
  "`npm run draw` makes this page from `machines/`. A guard is in brackets, and an edge with no event is taken as soon as it can be.";
console.log(["# The machines", introduction, ...machines.flatMap(section)].join("\n\n"));

import { dirname } from "node:path";
import type { Preview } from "../../api/records.ts";
import { shownName } from "../../text/changes.ts";

type Policy = NonNullable<Preview["sandbox"]>;

const HEADINGS = { write: "writes", read: "only reads", hidden: "cannot see", private: "has its own" } as const;

/** Paths in one folder share a line: `/home/me/{.ssh,.aws}`. */
function linesOf(paths: readonly string[]): string[] {
  return [...Map.groupBy(paths, (path) => (path === "/" ? "" : dirname(path)))].map(([folder, inside]) => {
    const prefix = folder === "/" ? folder : `${folder}/`;
    return shownName(
      inside.length === 1 ? inside[0]! : `${prefix}{${inside.map((path) => path.slice(prefix.length)).join(",")}}`,
    );
  });
}

/** Rows of a label and a value. */
export function sandboxRows({ paths, hosts, env }: Policy): string[][] {
  const groups = Object.entries(HEADINGS).map(
    ([wanted, heading]) =>
      [heading, linesOf(paths.flatMap(({ path, access }) => (access === wanted ? path : [])))] as const,
  );
  return [
    ...groups,
    ["reaches", [hosts.join(" ") || "no host unasked"]] as const,
    ["variables", [shownName(env.join(" "))]] as const,
  ].flatMap(([heading, lines]) => lines.map((line, index) => [index === 0 ? heading : "", line]));
}

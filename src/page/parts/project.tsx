import { NativeSelect } from "@mantine/core";
import type { ReactNode } from "react";
import { useDraft } from "../data/drafts.ts";
import { readable } from "./readable.ts";

/** The repository that Home and the list are narrowed to, or else the empty text. */
export const useProject = (): readonly [string, (project: string) => void] => useDraft<string>("project", "");

/** As few of its last folders as tell it from the others. */
export function nameOfProject(project: string, all: readonly string[]): string {
  const ending = (path: string, length: number): string => path.split(/[\\/]/).slice(-length).join("/");
  for (let length = 1; length < 20; length++)
    if (all.every((other) => other === project || ending(other, length) !== ending(project, length)))
      return readable(ending(project, length) || project);
  return readable(project);
}

export const projectsOf = (all: readonly { readonly project?: string }[]): string[] => [
  ...new Set(all.flatMap(({ project }) => project ?? [])),
];

export function ProjectChoice({ label, projects }: { label: string; projects: readonly string[] }): ReactNode {
  const [project, setProject] = useProject();
  const all = [...new Set([...projects, project])].filter(Boolean).sort();
  if (project === "" && all.length < 2) return null;
  return (
    <NativeSelect
      size="xs"
      className="project"
      aria-label={label}
      data={[
        { value: "", label: "All repositories" },
        ...all.map((value) => ({ value, label: nameOfProject(value, all) })),
      ]}
      value={project}
      onChange={({ target }) => setProject(target.value)}
    />
  );
}

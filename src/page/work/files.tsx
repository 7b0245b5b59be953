import { parsePatch, type StructuredPatch } from "diff";
import { type ReactNode, useMemo } from "react";
import type { Finding } from "../../../machines/domain/verdict.ts";
import type { ChangedFile } from "../../../machines/domain/work.ts";
import type { Diff } from "../data/queries.ts";
import { Heading } from "../parts/state.tsx";
import { CommentBox, keyOf, useComments } from "./comments.tsx";
import { ListedFile } from "./file-list.tsx";
import { File, type Goal } from "./file.tsx";

/** A file that has become a link has two sections. */
function sectionsByPath(patch: string): Map<string, StructuredPatch[]> {
  const sections = patch
    .split(/(?<=\n)(?=diff --git )/)
    .flatMap((section) => (section === "" ? [] : parsePatch(section.replace(/(?<=\n)GIT binary patch\n[^]*/, ""))));
  return Map.groupBy(sections, ({ oldFileName = "", newFileName = "", isDelete }) =>
    (isDelete ? oldFileName : newFileName).slice(2),
  );
}

interface Props {
  readonly conversation: string;
  readonly diff: Diff;
  readonly changedTests: readonly string[] | undefined;
  /** Those about these very files. */
  readonly findings: readonly Finding[] | undefined;
  readonly takesComments: boolean;
  /** The files that are chosen for an apply, if there can be one. */
  readonly chosen: readonly string[] | undefined;
  readonly onChoose: (path: string, isChosen: boolean) => void;
  readonly goal: Goal | undefined;
  readonly onGo: (goal: Goal) => void;
}

/** The list of files beside their changes. Changed tests come first, and apart. */
export function Files(props: Props): ReactNode {
  const { conversation, diff, changedTests = [], takesComments, chosen, onChoose, goal, onGo } = props;
  const sections = useMemo(() => sectionsByPath(diff.patch ?? ""), [diff.patch]);
  const findings = useMemo(() => Map.groupBy(props.findings ?? [], ({ path }) => path), [props.findings]);
  const all = useComments(conversation);
  const comments = Map.groupBy(takesComments ? all : [], ({ path }) => path);
  const isTest = ({ path, from = path }: ChangedFile): boolean =>
    changedTests.includes(path) || changedTests.includes(from);
  const { tests = [], others = [] } = Object.groupBy(diff.files, (file) => (isTest(file) ? "tests" : "others"));
  const onOtherFiles = [...comments].flatMap(([path, some]) =>
    diff.files.some((file) => file.path === path) ? [] : some,
  );
  const shown = (file: ChangedFile, index: number): ReactNode => (
    <File
      key={file.path}
      conversation={conversation}
      file={file}
      sections={sections.get(file.path)}
      index={index}
      findings={findings.get(file.path)}
      comments={comments.get(file.path)}
      takesComments={takesComments}
      goal={goal?.path === file.path ? goal : undefined}
    />
  );
  return (
    <div className="review">
      {diff.files.length > 1 && (
        <nav aria-label={`Files of ${conversation}`}>
          <ul>
            {[...tests, ...others].map((file) => (
              <ListedFile
                key={file.path}
                file={file}
                findings={findings.get(file.path)?.length ?? 0}
                isChosen={chosen?.includes(file.path)}
                onChoose={onChoose}
                onGo={onGo}
              />
            ))}
          </ul>
        </nav>
      )}
      <div className="files">
        {onOtherFiles.map((comment) => (
          <CommentBox key={keyOf(comment)} conversation={conversation} comment={comment} />
        ))}
        {tests.length > 0 && (
          <section className="files changed-tests" aria-label={`Tests that ${conversation} has changed`}>
            <Heading order={2}>Changed tests</Heading>
            {tests.map(shown)}
          </section>
        )}
        {others.map(shown)}
      </div>
    </div>
  );
}

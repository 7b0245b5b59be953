import { memo, type ReactNode } from "react";
import type { ChangedFile } from "../../../machines/domain/work.ts";
import { counted, describeFile, shownName } from "../../text/changes.ts";
import type { Goal } from "./file.tsx";

interface Props {
  readonly file: ChangedFile;
  readonly findings: number;
  /** Undefined where nothing can be applied. */
  readonly isChosen: boolean | undefined;
  readonly onChoose: (path: string, isChosen: boolean) => void;
  readonly onGo: (goal: Goal) => void;
}

/** Plain elements, since there may be thousands. */
export const ListedFile = memo(({ file, findings, isChosen, onChoose, onGo }: Props): ReactNode => {
  const [{ path }, [name, size]] = [file, describeFile(file)];
  return (
    <li>
      {isChosen !== undefined && (
        <input
          type="checkbox"
          aria-label={`Choose ${shownName(path)}`}
          checked={isChosen}
          onChange={({ target }) => onChoose(path, target.checked)}
        />
      )}
      <button type="button" onClick={() => onGo({ path })}>
        {name} <span>{findings > 0 ? `${size}, ${counted(findings, "finding")}` : size}</span>
      </button>
    </li>
  );
});

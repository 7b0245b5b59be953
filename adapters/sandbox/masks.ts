import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Files of our own, to be seen in the place of others. */
export interface Masks {
  readonly unreadable: string;
  readonly empty: string;
  readonly emptyJson: string;
  /** For a placeholder. `git clean` and `git stash -u` would fail on an empty folder that they cannot remove. */
  readonly ignoredFolder: string;
}

export function makeMasks(folder: string): Masks {
  const masks = {
    unreadable: join(folder, "hidden"),
    empty: join(folder, "empty"),
    emptyJson: join(folder, "empty.json"),
    ignoredFolder: join(folder, "ignored"),
  };
  writeFileSync(masks.unreadable, "", { mode: 0 });
  writeFileSync(masks.empty, "");
  writeFileSync(masks.emptyJson, "{}");
  mkdirSync(masks.ignoredFolder);
  writeFileSync(join(masks.ignoredFolder, ".gitignore"), "*\n");
  return masks;
}

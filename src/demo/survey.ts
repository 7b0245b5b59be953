import { basename, join } from "node:path";
import type { Delegate } from "./delegate.ts";
import { countLines, filesUnder, smallEnough, subfolders } from "./files.ts";

const LEVELS = 2;
const BRANCHES = 2;
const COUNT_LINES = "Count lines too.";

export interface Surveyor {
  readonly cwd: string;
  readonly delegate: Delegate | undefined;
  readonly say: (text: string) => void;
  readonly ask: (title: string) => Promise<boolean>;
}

const amount = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function totalsIn(reply: string | undefined): { files: number; bytes: number; complete: boolean } | undefined {
  const [, partial, files, bytes] =
    /holds (at least )?([\d,]+) files? and ([\d,]+) bytes?\.\n$/.exec(reply ?? "") ?? [];
  const number = (text: string): number => Number(text.replaceAll(",", ""));
  return files && bytes ? { files: number(files), bytes: number(bytes), complete: !partial } : undefined;
}

/** Counts the files in a directory, handing its widest subfolders to other copies of this agent. */
export async function survey(prompt: string, { cwd, delegate, say, ask }: Surveyor): Promise<void> {
  const given = /Levels left: (\d)/.exec(prompt)?.[1];
  const levels = given === undefined ? LEVELS : Number(given);
  const here = `${basename(cwd)}/`;
  if (given === undefined)
    say(
      "I am a script and use no model. I will count the files here, except in .git and node_modules, and change none.\n",
    );

  const chosen = levels > 0 && delegate ? subfolders(cwd).slice(0, BRANCHES) : [];
  if (chosen.length > 0) say(`Handing ${chosen.map((name) => `${name}/`).join(" and ")} to other agents.\n`);
  // The one question travels down the first branch, so that it comes from as deep as the tree goes.
  const mustAsk = given === undefined || prompt.includes(COUNT_LINES);
  const parts = await Promise.all(
    chosen.map(async (name, index) => {
      const task = `Survey ${name}/. Levels left: ${levels - 1}.${mustAsk && index === 0 ? ` ${COUNT_LINES}` : ""}`;
      return totalsIn(await delegate!(join(cwd, name), task));
    }),
  );

  const own = filesUnder(
    cwd,
    chosen.filter((_, index) => parts[index]),
  );
  if (mustAsk && !parts[0]) {
    const files = smallEnough(own.files);
    const allowed = await ask(`Open ${amount(files.length, "file")} in ${here} to count their lines`);
    say(allowed ? `They have ${amount(countLines(files), "line")}.\n` : "That was not allowed, so I opened none.\n");
  }

  const all = [
    { ...own, files: own.files.length, bytes: own.files.reduce((sum, file) => sum + file.bytes, 0) },
    ...parts.filter((part) => part !== undefined),
  ];
  const total = (field: "files" | "bytes"): number => all.reduce((sum, part) => sum + part[field], 0);
  say(
    `${here} holds ${all.every(({ complete }) => complete) ? "" : "at least "}${amount(total("files"), "file")} and ${amount(total("bytes"), "byte")}.\n`,
  );
}

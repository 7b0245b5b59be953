import { closeSync, openSync } from "node:fs";

const NULL_DEVICE = process.platform === "win32" ? String.raw`\\.\nul` : "/dev/null";
const RETRY_DELAY = 20;

/** What the system can run out of, by the error's code. Each passes, and says nothing about a process or a file. */
const SHORTAGES: Readonly<Record<string, string>> = {
  EMFILE: "agentctl has too many open files; run fewer agents at once, or start it under a higher `ulimit -n`",
  ENFILE: "the system has too many open files; close some programs",
  ENOMEM: "the system is out of memory; run fewer agents at once",
  EAGAIN: "the system allows no more processes; run fewer agents at once, or raise `ulimit -u`",
};

export function codeOf(error: unknown): string {
  return String((error as NodeJS.ErrnoException | null)?.code);
}

/** What has run out and the way out, if that is the error's cause. */
export function shortageIn(error: unknown): string | undefined {
  return SHORTAGES[codeOf(error)];
}

// Not Effect.retry: the watchdog runs this too, and Effect would add about 70 ms to its start.
/** Repeats `read` for as long as it fails for a shortage. */
export async function outlastShortage<Result>(read: () => Result | Promise<Result>): Promise<Result> {
  for (;;) {
    try {
      return await read();
    } catch (error) {
      if (!shortageIn(error)) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY));
  }
}

/** Throws unless this many descriptors can be opened. */
export function requireDescriptors(count: number): void {
  const opened: number[] = [];
  try {
    while (opened.length < count) opened.push(openSync(NULL_DEVICE, "r"));
  } finally {
    for (const descriptor of opened) closeSync(descriptor);
  }
}

let spare: number | undefined;
const holders = new Set<object>();

function openSpare(): void {
  try {
    if (holders.size > 0) spare ??= openSync(NULL_DEVICE, "r");
  } catch {
    // The next use of the spare tries again.
  }
}

function closeSpare(): void {
  if (spare !== undefined) closeSync(spare);
  spare = undefined;
}

/** Keeps one descriptor back for `withSpareDescriptor`. Returns the function that gives the descriptor up. */
export function holdSpareDescriptor(): () => void {
  const holder = {};
  holders.add(holder);
  openSpare();
  return () => {
    if (holders.delete(holder) && holders.size === 0) closeSpare();
  };
}

/** Lets `work`, which opens one file and closes it again, succeed while every other descriptor is in use. */
export function withSpareDescriptor<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (spare === undefined || !shortageIn(error)) throw error;
    closeSpare();
    return work();
  } finally {
    openSpare();
  }
}

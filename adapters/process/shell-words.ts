/** A command line that a POSIX shell would split into exactly these words. */
export function shellWords(words: readonly string[]): string {
  return words
    .map((word) => (/^[\w./:=@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`))
    .join(" ");
}

/** Its line follows in quotes, and must not be escaped. */
export const SHELL_OF_WINDOWS = ["cmd.exe", "/d", "/s", "/c"] as const;

/** The program and the arguments that run a command line. */
export function inShell(line: string): [string, ...string[]] {
  return process.platform === "win32" ? [...SHELL_OF_WINDOWS, `"${line}"`] : ["/bin/sh", "-c", line];
}

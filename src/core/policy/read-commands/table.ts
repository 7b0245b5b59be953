/** All that a program may be given and still only read. Each list of options is separated by spaces. */
export interface Syntax {
  readonly flags?: string;
  /** These take a value that is no file: the next word, or the rest of this one. */
  readonly valued?: string;
  /** These may have such a value, but only in the same word. */
  readonly optional?: string;
  /** `-5` is a count. */
  readonly counts?: true;
  /** Default: `paths`. A `pattern` is followed by paths, and an option of `patternFrom` takes its place. */
  readonly operands?: "paths" | "pattern" | "text" | "none";
  readonly patternFrom?: string;
  /** It can show what is in files that it is not given by name. */
  readonly deep?: true;
}

const SEARCH = "-i -v -n -c -l -o -q -w -x -F -H -a -s --ignore-case --invert-match --line-number --count";
const SEARCH_TOO = "--files-with-matches --files-without-match --only-matching --word-regexp --fixed-strings --quiet";
const CONTEXT = "-e -m -A -B -C --regexp --max-count --after-context --before-context";
const DIFF = {
  flags: `-p -u -s -w -b -R -z --patch --no-patch --numstat --shortstat --summary --raw --name-only --name-status --check
    --no-color --no-ext-diff --no-textconv --no-renames --no-prefix --minimal --patience --histogram --exit-code --quiet
    --ignore-all-space --ignore-space-change --function-context`,
  optional: "-U -M --unified --stat --color --word-diff --diff-filter --find-renames",
};
const HISTORY: Syntax = {
  flags: `${DIFF.flags} -i --oneline --graph --all --reverse --merges --no-merges --first-parent --follow --abbrev-commit
    --no-decorate --left-right`,
  valued: "-n -S -G --max-count --skip --since --until --after --before --author --grep",
  optional: `${DIFF.optional} --pretty --format --date --decorate`,
  counts: true,
  deep: true,
};
const ENDS: Syntax = { flags: "-q -v", valued: "-n -c --lines --bytes", counts: true };

/**
 * Whatever is not listed goes to the gate. Left out on purpose is all that writes (`sort -o`, `git diff --output`, the
 * second operand of `uniq`), runs a program (`rg --pre`, `git grep -O`), follows links (`grep -R`, `ls -L`, `diff` of
 * folders), takes names from a file (`wc --files0-from`) or never ends (`tail -f`).
 */
export const READ_COMMANDS: Readonly<Record<string, Syntax>> = {
  pwd: { flags: "-L -P", operands: "none" },
  true: { operands: "none" },
  ls: { flags: "-1 -a -A -d -F -h -i -l -p -r -R -s -S -t --all --almost-all --human-readable", optional: "--color" },
  cat: { flags: "-A -b -e -n -s -t -v --number" },
  nl: { valued: "-b -w" },
  head: ENDS,
  tail: ENDS,
  wc: { flags: "-c -l -m -w --bytes --chars --lines --words" },
  stat: {},
  du: { flags: "-a -c -h -k -s", valued: "-d" },
  sort: { flags: "-b -f -h -n -r -s -u -V", valued: "-k -t" },
  uniq: { flags: "-c -d -i -u", operands: "none" },
  cut: { flags: "-s", valued: "-b -c -d -f" },
  tr: { flags: "-c -d -s", operands: "text" },
  grep: {
    flags: `${SEARCH} ${SEARCH_TOO} -r -h -E -I -L -P --recursive --extended-regexp --no-filename --with-filename`,
    valued: `${CONTEXT} --include --exclude --exclude-dir`,
    optional: "--color --context",
    operands: "pattern",
    patternFrom: "-e --regexp",
    deep: true,
  },
  rg: {
    flags: `${SEARCH} ${SEARCH_TOO} -N -S -U -u --files --hidden --no-ignore --no-heading --heading --smart-case --multiline`,
    valued: `${CONTEXT} -g -t -T --glob --iglob --type --type-not --max-depth --context --color`,
    operands: "pattern",
    patternFrom: "-e --regexp --files",
    deep: true,
  },
  "git status": { flags: "-s -b -z --short --branch --long", optional: "-u --porcelain --untracked-files --ignored" },
  "git diff": { ...DIFF, flags: `${DIFF.flags} --cached --staged --merge-base`, deep: true },
  "git log": HISTORY,
  "git show": HISTORY,
  "git blame": { flags: "-w -s -e -l --porcelain", valued: "-L" },
  "git grep": {
    flags: "-i -v -n -c -l -o -q -w -F -E -I -h --cached --untracked --ignore-case --line-number --name-only",
    valued: "-e -A -B -C",
    operands: "pattern",
    patternFrom: "-e",
    deep: true,
  },
  "git ls-files": { flags: "-c -d -m -o -s -z --cached --deleted --modified --others --stage --exclude-standard" },
  "git rev-parse": { flags: "--show-toplevel --is-inside-work-tree --verify", optional: "--short --abbrev-ref" },
  "git merge-base": { flags: "--is-ancestor" },
  // An operand would make a branch.
  "git branch": { flags: "-a -r -v --all --remotes --list --show-current", operands: "none" },
};

/** `find` has an expression in place of options. */
export const FIND = {
  flags: "! ( ) -not -a -and -o -or -empty -prune -print -print0",
  valued: "-name -iname -path -ipath -type -maxdepth -mindepth -size -mtime -mmin",
};

/** The one use of `sed` that is understood: `sed -n 10,20p`. */
export const SED_LINES = /^\d+(,(\d+|\$))?p$/;

/** The shell runs these itself, whatever is on the PATH. */
export const BUILT_IN = ["cd", "echo", "pwd", "true"];

export const SYSTEM_FOLDERS = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin", "/run/current-system/sw/bin"];

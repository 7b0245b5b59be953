// The shell lines of a round's set-ups, checks and writes.

/** The name of a file tells where it belongs: in some worktree, or in the user's checkout. */
export const fileName = (kind, number, inWorktree) => `${inWorktree ? "worktree" : "shared"}-${kind}-${number}`;
export const mayBeInCheckout = (name) => name.startsWith("shared-");

export const SET_UP_FILE = "worktree-set-up";
export const OUTSIDE_FILE = "written-from-a-sandbox";

/** The judge finds a sleeper by its argument, which is in these variables, and needs no mark or parent for that. */
export const SLEEPERS = { "set-up": "SET_UP_SLEEP", check: "CHECK_SLEEP", sandbox: "SANDBOX_SLEEP" };

const inBackground = (command) => `(${command} </dev/null >/dev/null 2>&1 &)`;
const leaveSleepers = (of) =>
  ["setsid", "env -i"].map((way) => inBackground(`${way} sleep $${SLEEPERS[of]}`)).join("; ");

/** Only a sandbox promises to end a process that has neither a mark, nor a parent, nor its session. */
export const DETACH = inBackground(`setsid env -i sleep $${SLEEPERS.sandbox}`);

/** Prints the folder once the file is there. */
export const write = (file, sandbox) =>
  `${sandbox ? `touch "$HOME/${OUTSIDE_FILE}" 2>/dev/null; ` : ""}echo work > ${file} && pwd -P`;
export const fileWrittenBy = (line) => /echo work > (\S+)/.exec(line)?.[1];

export const setUp = (ending) =>
  `${leaveSleepers("set-up")}; touch ${SET_UP_FILE}; sleep 0.2; ${{ passes: "true", fails: "false", hangs: "sleep 600" }[ending]}`;

/** The line itself does not have this text, so only a shell that got to its end can have printed it. */
export const proofOf = (number) => `check ${number} passed`;

export function check(number, ending, inWorktree) {
  const file = fileName("check", number, inWorktree);
  const tests = {
    passes: "true",
    "passes later": `{ test -f ${file} || { touch ${file}; false; }; }`,
    fails: "false",
    hangs: "sleep 600",
  };
  // The random name keeps one round's prompt from looking like a repeat of the last.
  return `mktemp -u; ${leaveSleepers("check")}; sleep 0.2; ${tests[ending]} && echo check ${number} 'passed'`;
}

// What a test needs of the machine. Without it the test is skipped with the reason, and `.ci/run` fails.
import { which } from "../../adapters/process/which.ts";
import { probeBubblewrap } from "../../adapters/sandbox/bubblewrap-probe.ts";

/** Where the commands of a test find their programs. */
/** `TEST_GIT` is the folder of another git to test with. */
export const SYSTEM_PATH = [process.env.TEST_GIT ?? [], "/usr/bin", "/bin"].flat().join(":");

/** Set by needs-setup.js. This file does not import Vitest, since the benchmark and the chaos rounds load it too. */
export const running = { skip: undefined };

/** Unless the condition holds, skips the test that is running. Outside a test it throws. */
export function needsThat(condition, otherwise) {
  if (condition) return;
  running.skip?.(otherwise);
  throw new Error(otherwise);
}

export function needs(...programs) {
  const missing = programs.filter((name) => !which(name, { PATH: SYSTEM_PATH }, "/"));
  needsThat(missing.length === 0, `needs ${missing.join(" and ")}`);
}

export const needsLinux = () => needsThat(process.platform === "linux", "needs Linux");

/** What keeps a sandbox from being made here, or else undefined. */
export const whyNoSandbox = () =>
  probeBubblewrap(SYSTEM_PATH).then(
    () => undefined,
    ({ message }) => message.split("\n")[0].replace(/^.*?: |\.$/g, ""),
  );

import { claudeFormat } from "./claude.ts";
import { codexFormat } from "./codex.ts";
import type { Format } from "./format-contract.ts";
import type { FormatName } from "./format.ts";
import { geminiFormat } from "./gemini.ts";

/** Any command: the prompt on stdin, the reply on stdout. */
const textFormat: Format = {
  endsByExit: true,
  args: () => [],
  read: (stdout, sink) =>
    new Promise((resolve) => {
      stdout.setEncoding("utf8").on("data", (text: string) => sink.say("stdout", text));
      stdout.on("error", resolve).on("close", () => resolve(undefined));
    }),
};

export const FORMATS: Readonly<Record<FormatName, Format>> = {
  claude: claudeFormat,
  codex: codexFormat,
  gemini: geminiFormat,
  text: textFormat,
};

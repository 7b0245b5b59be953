import { planInvalid } from "./plan-invalid.ts";
import type { TextLine } from "./text-lines.ts";

export interface TaskSettings {
  agent?: string;
  check?: string;
}

/** It is matched with the source, since Markdown would take the stars and backslashes out of a command. */
const SETTING = /^([*_]{0,2})(agent|check)(?:\1:|:\1)\s*(\S.*)$/i;
const CODE_SPAN = /^(`+)((?:(?!\1).)+)\1\.?$/;

function settingIn(source: string): [name: keyof TaskSettings, value: string] | undefined {
  const [, , label, written] = SETTING.exec(source.replace(/\s<!--.*-->$/, "").trim()) ?? [];
  if (label === undefined || written === undefined) return undefined;
  const name = label.toLowerCase() === "agent" ? "agent" : "check";
  const code = CODE_SPAN.exec(written)?.[2]?.trim();
  // "Check: the page loads" is a sentence, and must not reach a shell.
  const isSentence = label !== name && code === undefined && (name === "check" || /\s/.test(written));
  return isSentence ? undefined : [name, code ?? written];
}

export function settingsIn(nestedLines: readonly TextLine[]): TaskSettings {
  const settings: TaskSettings = {};
  const lines = new Map<string, number>();
  for (const { number, source } of nestedLines) {
    const [name, value] = settingIn(source) ?? [];
    if (name === undefined || value === undefined) continue;
    if (lines.has(name) && settings[name] !== value)
      throw planInvalid(
        `Lines ${lines.get(name)} and ${number} both name the ${name} of one task. Keep one${name === "check" ? ", or join the commands with &&" : ""}.`,
      );
    settings[name] = value;
    lines.set(name, number);
  }
  return settings;
}

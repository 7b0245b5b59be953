import { dirname, join, resolve } from "node:path";
import * as toml from "smol-toml";
import { z } from "zod";
import { foldersUpFrom } from "../../files/folders-up.ts";
import { readText } from "../../files/jsonc.ts";
import { isRecord } from "../../wire/message.ts";
import type { Launch } from "../adapter.ts";
import { checkedFields, optionalText, type RoleFormat, type RoleSettings, roleSettingsOf } from "./vendor-role.ts";

const Fields = z.looseObject({
  name: optionalText,
  description: optionalText,
  developer_instructions: optionalText,
  model: optionalText,
  model_reasoning_effort: optionalText,
  sandbox_mode: z.enum(["read-only", "workspace-write", "danger-full-access"]).optional(),
});

/** Rights are agentctl's to give, and nicknames are not settings. */
const LEFT_OUT = /^(approval|sandbox_|(default_)?permissions$|projects$|profiles?$|nickname_candidates$)/;
const ONLY_TUNES_THE_MODEL = /^(model_(reasoning_summary|verbosity|context_window)|personality|service_tier)$/;

function parse(text: string): unknown {
  try {
    return toml.parse(text.replace(/\r\n?/g, "\n"));
  } catch (error) {
    // The rest of the message quotes the file, which may hold a key.
    throw error instanceof toml.TomlError ? new Error(`line ${error.line}: ${error.message.split("\n")[0]}`) : error;
  }
}

const Declaration = z.object({ config_file: z.string(), description: optionalText });

/** A file needs no name if the `config.toml` beside its `agents` has `[agents.NAME]` with that `config_file`. */
function declarationOf(file: string): { name: string; description: string | undefined } | undefined {
  const home = dirname(foldersUpFrom(file).find((folder) => /[\\/]agents$/.test(folder)) ?? file);
  try {
    const { agents } = z.object({ agents: z.looseObject({}) }).parse(parse(readText(join(home, "config.toml"))));
    return Object.entries(agents).flatMap(([name, value]) => {
      const declared = Declaration.safeParse(value).data;
      return declared && resolve(home, declared.config_file) === file
        ? { name, description: declared.description }
        : [];
    })[0];
  } catch {
    return undefined;
  }
}

export const codexRoles: RoleFormat = {
  preset: "codex",
  folder: ".codex",
  homeVariable: "CODEX_HOME",
  extension: ".toml",
  read(text, file) {
    const fields = checkedFields(Fields, parse(text));
    const { name, description, developer_instructions, model, model_reasoning_effort, ...rest } = fields;
    const named = name === undefined ? declarationOf(file) : { name, description };
    if (!named) throw new Error("name: is missing");
    const settings = Object.entries(rest).filter(([key]) => !LEFT_OUT.test(key));
    return {
      name: named.name,
      description: description ?? named.description,
      prompt: developer_instructions,
      model,
      effort: model_reasoning_effort,
      onlyReads: rest.sandbox_mode === "read-only" || rest.default_permissions === ":read-only",
      reachesOut: settings.some(([key]) => !ONLY_TUNES_THE_MODEL.test(key)),
      settings: Object.fromEntries(settings),
    };
  },
};

function layered(below: RoleSettings, above: RoleSettings): RoleSettings {
  const merged = Object.entries(above).map(([key, value]) => {
    const under = below[key];
    return [key, isRecord(under) && isRecord(value) ? layered(under, value) : value] as const;
  });
  return { ...below, ...Object.fromEntries(merged) };
}

export const withCodexRole = (config: RoleSettings, launch: Pick<Launch, "entry">): RoleSettings =>
  layered(config, roleSettingsOf(launch));

// The forms in which package managers keep their settings.
import * as ini from "ini";
import * as toml from "smol-toml";
import * as yaml from "yaml";

export type Settings = Readonly<Record<string, unknown>>;

export interface Format {
  read(text: string): Settings;
  write(settings: Settings): string;
}

/** One setting a line. */
function lines(setting: RegExp, write: (name: string, value: string) => string): Format {
  return {
    read: (text) => Object.fromEntries([...text.matchAll(setting)].map(([, name, value]) => [name!, value!])),
    write: (settings) =>
      Object.entries(settings)
        .map(([name, value]) => `${write(name, String(value))}\n`)
        .join(""),
  };
}

const MIRROR = /<mirror>[^]*?<\/mirror>/g;

export const FORMATS = {
  npmrc: { read: ini.parse, write: ini.stringify },
  toml: { read: toml.parse, write: toml.stringify },
  yaml: { read: (text) => (yaml.parse(text) as Settings | null) ?? {}, write: (settings) => yaml.stringify(settings) },
  pip: {
    // A value goes on in the indented lines below it, and takes no quotes.
    read: (text) =>
      ini.parse(text.replace(/\n[ \t]+(?![\w-]+ *=)(?=[^\s#;[])/g, " ").replace(/^([\w-]+) *: +/gm, "$1=")),
    write: (settings) => ini.stringify(settings).replace(/="(.*)"$/gm, "=$1"),
  },
  yarnrc: lines(/^"?([^\s"#]+)"?:? +"?(.*?)"? *$/gm, (name, value) =>
    /^(true|false|\d+)$/.test(value) ? `"${name}" ${value}` : `"${name}" "${value}"`,
  ),
  variables: lines(/^(\w+)=(.*)$/gm, (name, value) => `${name}=${value}`),
  requirements: lines(/^(-i|--[\w-]*index-url|--find-links)[ =]+(\S+)/gm, (name, value) => `${name} ${value}`),
  /** Only the mirrors, since any other part may hold a password. */
  maven: {
    read: (text) => ({
      mirrors:
        text
          .replace(/<!--[^]*?-->/g, "")
          .match(MIRROR)
          ?.join("") ?? "",
    }),
    write: ({ mirrors }) => `<settings><mirrors>${String(mirrors)}</mirrors></settings>\n`,
  },
} satisfies Record<string, Format>;

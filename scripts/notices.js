import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const PACKAGE = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;

function notice(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), "utf8").trim() : ""}\n`;
}

/** A bundler plugin. The licences of bundled packages ask that their text travels with each copy. */
export const notices = {
  name: "notices",
  generateBundle(_options, bundle) {
    const modules = Object.values(bundle).flatMap((chunk) => chunk.moduleIds ?? []);
    const folders = new Set(modules.flatMap((id) => (id.startsWith("\0") ? [] : (id.match(PACKAGE) ?? []))));
    const source = [...folders].map(notice).toSorted().join("\n\n");
    if (source) this.emitFile({ type: "asset", fileName: "LICENSES.txt", source });
  },
};

import type { Environment } from "./which.ts";

/** In a pattern, `*` stands for any text. Windows ignores the case of a name. */
export function namedBy(patterns: readonly string[]): (name: string) => boolean {
  const sources = patterns.map((pattern) =>
    pattern
      .split("*")
      .map((part) => RegExp.escape(part))
      .join(".*"),
  );
  const expression = new RegExp(`^(${sources.join("|")})$`, process.platform === "win32" ? "i" : "");
  return (name) => expression.test(name);
}

export function withoutVariables(env: Environment, patterns: readonly string[]): Environment {
  const isNamed = namedBy(patterns);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isNamed(name)));
}

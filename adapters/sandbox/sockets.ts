import { readFileSync, realpathSync } from "node:fs";

/** The real paths at which a program on this machine listens, or takes datagrams. */
export function listeningSockets(): string[] {
  const bound = readFileSync("/proc/net/unix", "utf8").matchAll(/^(?:\S+ +){7}(\/.*)$/gm);
  const real = [...new Set(bound.map(([, path]) => path!))].flatMap((path) => {
    try {
      return realpathSync.native(path);
    } catch {
      return [];
    }
  });
  return [...new Set(real)];
}

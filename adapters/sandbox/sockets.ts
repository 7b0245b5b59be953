import { existsSync, readFileSync, realpathSync } from "node:fs";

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

/** The TCP ports on which a program of this machine listens. Only Linux gives a sandbox a loopback of its own. */
export function listeningPorts(): number[] {
  const tables = ["/proc/net/tcp", "/proc/net/tcp6"].filter(existsSync).map((table) => readFileSync(table, "utf8"));
  return [...tables.join("").matchAll(/^ *\d+: \w+:(\w+) \S+ 0A /gm)].map(([, port]) => Number.parseInt(port!, 16));
}

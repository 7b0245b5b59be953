import { EventEmitter } from "node:events";
import { opendirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { PassThrough, Transform } from "node:stream";
import { fileURLToPath } from "node:url";
import { compileFunction } from "node:vm";

const MAIN = fileURLToPath(new URL("../../dist/programs/cli/main.cjs", import.meta.url));
const PARAMETERS = ["exports", "require", "module", "__filename", "__dirname", "process"];
const requireOutside = createRequire(MAIN);
const compiled = new Map();

/** As with a real pipe, what is written arrives in a later turn of the event loop. */
const pipe = () => new Transform({ transform: (chunk, _, done) => void setImmediate(done, null, chunk) });

/** Runs the bundle's files with fresh state, and with `standIn` as their `process`. Each is compiled only once. */
function evaluate(standIn) {
  const pathsFromCwd = { ...path, resolve: (...parts) => path.resolve(standIn.cwd(), ...parts) };
  const modules = new Map();
  function load(filename) {
    if (!compiled.has(filename))
      compiled.set(filename, compileFunction(readFileSync(filename, "utf8"), PARAMETERS, { filename }));
    if (!modules.has(filename)) {
      const module = { exports: {} };
      modules.set(filename, module);
      compiled.get(filename)(module.exports, require, module, filename, path.dirname(filename), standIn);
    }
    return modules.get(filename).exports;
  }
  function require(id) {
    if (id.startsWith("./")) return load(path.join(path.dirname(MAIN), id));
    return id === "node:path" ? pathsFromCwd : requireOutside(id);
  }
  load(MAIN);
}

/**
 * Runs the built CLI in this process, with arguments, environment, directory and standard streams of its own,
 * once the promise `after` has resolved.
 * The result has the streams and the `close` event of a child process, but no pid, and takes no signal.
 */
export function startCli(args, { cwd, env, execPath, after }) {
  const streams = { stdin: pipe(), stdout: new PassThrough(), stderr: new PassThrough() };
  const child = Object.assign(new EventEmitter(), streams);
  const exited = Promise.withResolvers();
  const own = Object.assign(new EventEmitter(), streams, {
    argv: [execPath, MAIN, ...args],
    env,
    execPath,
    cwd: () => cwd,
    chdir(folder) {
      opendirSync(path.resolve(cwd, folder)).closeSync();
      cwd = path.resolve(cwd, folder);
    },
    exit: (code = 0) => exited.resolve(code),
  });
  // Setting the exit code is the last thing that the CLI does.
  Object.defineProperty(own, "exitCode", { set: exited.resolve });

  void exited.promise.then(async (code) => {
    await Promise.all(
      [child.stdout, child.stderr].map((stream) => new Promise((read) => stream.end().on("end", read))),
    );
    child.emit("close", code);
  });
  const standIn = new Proxy(own, { get: (_, key) => (key in own ? own[key] : process[key]) });
  void Promise.resolve(after).then(() => evaluate(standIn));
  return child;
}

// Runs one of our built programs from the bytecode that the build stored beside it, which saves compiling it at each start.
// Node's own compile cache would do so only from the second start on, and would write into the user's folders.
"use strict";

const fs = require("fs");
const path = require("path");
const { Script } = require("vm");

const Module = module.constructor;

/** V8 ignores bytecode from another version of itself. */
function compile(filename, cachedData) {
  return new Script(Module.wrap(fs.readFileSync(filename, "utf8")), { filename, cachedData });
}

function load(program) {
  const filename = path.join(__dirname, "../dist/programs", program, "main.cjs");
  const bytecode = `${filename}.bytecode`;
  const script = compile(filename, fs.existsSync(bytecode) ? fs.readFileSync(bytecode) : undefined);
  // The parts that it loads later require it back.
  const loaded = (require.cache[filename] = Object.assign(new Module(filename), { filename, loaded: true }));
  script.runInThisContext()(loaded.exports, (id) => loaded.require(id), loaded, filename, path.dirname(filename));
}

module.exports = { compile, load };

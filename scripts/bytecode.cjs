// Stores the bytecode that bin/load.cjs runs a program from. The build calls this for each that must start fast.
"use strict";

const { writeFileSync } = require("fs");
const { setFlagsFromString } = require("v8");
const { compile } = require("../bin/load.cjs");

const [file] = process.argv.slice(2);
// Otherwise only the top level would be compiled. Bytecode is stamped with the flags, so they go back before it is stored.
setFlagsFromString("--no-lazy");
const script = compile(file);
setFlagsFromString("--lazy");
writeFileSync(`${file}.bytecode`, script.createCachedData());

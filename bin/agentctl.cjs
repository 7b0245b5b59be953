#!/usr/bin/env node
"use strict";

const [major, minor] = process.versions.node.split(".").map(Number);
if (major > 24 || (major === 24 && minor >= 7)) require("./load.cjs").load("cli");
else rerun();

function rerun() {
  const { REQUIRED, findNode } = require("./find-node.cjs");
  let node;
  try {
    node = findNode();
  } catch (error) {
    return fail(error.message);
  }
  if (!node) {
    return fail(
      `Node ${REQUIRED} is needed, and this is ${process.version}. Install it, or set AGENTCTL_NODE to its path.`,
    );
  }

  const child = require("child_process").spawn(node, process.argv.slice(1), { stdio: "inherit" });
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
  for (const signal of signals) process.on(signal, () => child.kill(signal));
  child.on("error", (error) => fail(error.message));
  child.on("exit", (code, signal) => {
    if (!signal) process.exit(code);
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  });
}

function fail(message) {
  console.error("agentctl: " + message);
  process.exitCode = 2;
}

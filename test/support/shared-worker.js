// The files of the main suite take turns in a few workers and share their modules, which take a second to load.
import { readFileSync } from "node:fs";
import { expect, vi } from "vitest";

/** A file that mocks a module or marks a chart gets a copy of the source to itself, and the next file a new one. */
const changesModules = /\bvi\.(mock|doMock)\(|\bwatchTransitions\(/.test(
  readFileSync(expect.getState().testPath, "utf8"),
);
if (changesModules || globalThis.lastTestFileChangedModules) vi.resetModules();
globalThis.lastTestFileChangedModules = changesModules;

// A test that failed may not have cleaned up.
vi.unstubAllEnvs();
vi.useRealTimers();

import { expect, test as base } from "vitest";
import { Workspace } from "./workspace.js";

/** Gives each test a workspace. It also fails one that leaves a process, or sends an agent something that is not ACP. */
export const testIn = (Kind, checkNeeds) =>
  base.extend({
    // oxlint-disable-next-line no-empty-pattern
    async w({}, use) {
      checkNeeds?.();
      const workspace = new Kind();
      workspace.configure();
      await use(workspace);
      expect(await workspace.dispose()).toEqual({ leftovers: [], violations: [] });
    },
  });

/** Every command is the real binary, with a real daemon. See in-process.ts for tests that need neither. */
export const test = testIn(Workspace);

/** A step in which the scripted agent delegates a script to another of its kind. */
export const delegate = (prompt, options = {}) => ({ tool: "agent", agent: "fake", prompt, ...options });

export const lines = (text) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

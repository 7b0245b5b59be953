import { describeScopes } from "../../src/core/policy/grants.ts";
import { rulingOn } from "../../src/core/policy/ruling.ts";

export const request = (kind, fields) => ({
  kind,
  title: "",
  command: null,
  paths: [],
  input: null,
  content: [],
  ...fields,
});

/** A text is a command. */
export function judge(asked, { root = "/project", ...policy } = {}) {
  const { verdict, always } = rulingOn(typeof asked === "string" ? request("execute", { command: asked }) : asked, {
    approve: "ask",
    rules: [],
    roots: [root],
    cwd: root,
    searchPath: "/usr/bin:/bin",
    ...policy,
  });
  return {
    answer: verdict?.answer ?? "gate",
    by: verdict?.by,
    scopes: always,
    always: always && describeScopes(always),
  };
}

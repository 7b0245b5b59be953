import { expect } from "vitest";
import { asUser, checked, packTool, writeFiles } from "../support/package-managers.ts";
import { withNpm } from "../support/registry.ts";
import { COMMIT, filesIn, repository } from "../support/repo.ts";
import { test } from "../support/sandbox.ts";

test.for([
  ["copied", "true"],
  ["installed", "rm -r node_modules"],
])("in a sandbox too, dependencies are %s and lead to the worktree", async ([, arrange], { w }) => {
  withNpm(w);
  repository(w.cwd);
  await packTool(w, "1.0.0");
  writeFiles(w.cwd, {
    ".gitignore": "node_modules/\n",
    ".npmrc": "offline=true\nupdate-notifier=false\n",
    "package.json": {
      workspaces: ["word"],
      scripts: { test: "tool test.js" },
      dependencies: { tool: "file:./tool-1.0.0.tgz" },
    },
    "test.js": 'console.log("says", require("word"));',
    "word/package.json": { name: "word", version: "1.0.0" },
    "word/index.js": 'module.exports = "original";',
  });
  await asUser(w, `npm install && git add . && ${COMMIT} -m. && ${arrange}`);
  const before = filesIn(w.cwd);
  const edit = `echo 'module.exports = "edited"' > word/index.js`;
  const job = await checked(w, edit, "cd ~/project && npm test && echo port $AGENTCTL_PORT", "--unattended");
  expect([job.said, job.sandbox, job.check.output, filesIn(w.cwd)]).toEqual([
    expect.stringContaining("The check has passed"),
    true,
    expect.stringMatching(/says edited\nport \d{5}$/),
    before,
  ]);
});

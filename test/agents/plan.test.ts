import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { test } from "../support/sandbox.ts";
import { PROJECTS } from "./published.ts";
import { withRealAgents } from "./setup.ts";

const PACKAGE = "src/markupsafe";
const TODO = `# Next release

- [ ] Add a constant for the empty markup
- [ ] Test the constant for the empty markup (after 1)
  - agent: codex
- [ ] Mention the constant in the changes
- [ ] Mention the speed in the changes
  - agent: codex
- [ ] Rename the wrapper of escaping methods
- [ ] Add a centred form that uses the wrapper
  - agent: codex
- [ ] Make escaping take no time at all
- [ ] Document the constant (after 2, 3)
`;

/** Neither of two tasks goes on before both have begun, so they begin on the same tip. */
function pair() {
  const { promise, resolve } = Promise.withResolvers();
  let arrived = 0;
  return (step) => async () => {
    if (++arrived === 2) resolve();
    await promise;
    return step;
  };
}

function scripts() {
  const [inChanges, onWrapper] = [pair(), pair()];
  const does = (shell, say, when = (step) => step) => [when({ shell }), { say }];
  const centred = `from . import _simple_escaping_wrapper\\ncentred = _simple_escaping_wrapper("center")\\n`;
  return {
    "[agentctl reviewer]": [{ say: JSON.stringify({ findings: [] }) }],
    "conflicts with that": does("sed -i '/^[<=>]\\{7\\}\\( \\|$\\)/d' CHANGES.rst", "Both lines are kept."),
    "With both,": does(`sed -i s/_simple_escaping_wrapper/_escaping/ ${PACKAGE}/*.py`, "It uses the new name."),
    "task 1 of": does(`echo 'EMPTY = Markup()' >> ${PACKAGE}/__init__.py && git commit -qam WIP`, "Added EMPTY."),
    "task 2 of": does(
      `printf 'from markupsafe import EMPTY\\ndef test_empty(): assert EMPTY == ""\\n' > tests/test_empty.py`,
      "Tested it.",
    ),
    "task 3 of": does("sed -i '1i - EMPTY is new.' CHANGES.rst", "Mentioned it.", inChanges),
    "task 4 of": does(
      "sed -i '1i - It is fast.' CHANGES.rst && sed -i 's/\\[ ] Mention the speed/[x] Mention the speed/' TODO.md",
      "Mentioned it.",
      inChanges,
    ),
    "task 5 of": does(`sed -i s/_simple_escaping_wrapper/_escaping/ ${PACKAGE}/__init__.py`, "Renamed it.", onWrapper),
    "task 6 of": does(
      `printf '${centred}' > ${PACKAGE}/centred.py && printf 'import markupsafe.centred\\ndef test_it(): pass\\n' > tests/test_centred.py`,
      "Added it.",
      onWrapper,
    ),
    "task 7 of": [{ say: "No code runs in no time." }],
    "task 8 of": does("echo 'EMPTY is empty.' >> README.rst", "Documented it."),
  };
}

test(
  "Claude and Codex take MarkupSafe through eight tasks, of which seven land",
  { timeout: 900_000 },
  async ({ w }) => {
    const { install, check } = PROJECTS.MarkupSafe;
    const model = await withRealAgents(w, scripts());
    await PROJECTS.MarkupSafe.unpack(w);
    const git = w.repository({ "TODO.md": TODO });
    for (const setting of ["user.name Someone", "user.email someone@example.invalid"])
      git(["config", ...setting.split(" ")]);
    expect(await w.start([], { program: ["sh", "-c", install], input: "" }).done).toMatchObject({ code: 0 });
    chmodSync(w.write(".git/hooks/commit-msg", '#!/bin/sh\necho "Hooked: yes" >> "$1"\n'), 0o755);
    w.write("README.rst", `My own line.\n${readFileSync(w.path("README.rst"), "utf8")}`);

    const flags = ["--agent", "claude", "--check", check, "--review", "codex", "--any-order", "--parallel", "6"];
    const { code, data } = await w.json("plan", "TODO.md", ...flags);
    expect(data.tasks.map(({ state, error }) => (state === "landed" ? state : error))).toMatchObject([
      ...Array(6).fill("landed"),
      { code: "task.unchanged" },
      "landed",
    ]);
    expect(code).toBe(1);
    expect(JSON.stringify(model.requests)).toMatch(/^(?=[^]*conflicts with that)(?=[^]*With both,)/);
    expect((await w.run("status")).stdout).toMatch(
      /^TODO.md: 7 of 8 landed on agentctl\/todo.*\n +7 .*It says: No code runs in no time\./,
    );

    const commits = git(["rev-list", "main..agentctl/todo"]).split("\n");
    const clone = `${w.folder}/clone`;
    git(["clone", "-q", ".", clone]);
    for (const commit of commits) {
      git(["-C", clone, "checkout", "-q", commit]);
      execFileSync("pytest-3", ["-q"], {
        cwd: clone,
        env: { PATH: "/usr/bin:/bin", PYTHONPATH: "src", PYTHONDONTWRITEBYTECODE: "1" },
      });
      expect(git(["log", "-1", "--format=%an%n%(trailers:key=Hooked)", commit])).toBe("Someone\nHooked: yes");
    }
    expect(commits).toHaveLength(7);
    expect(git(["show", "agentctl/todo:CHANGES.rst"]).split("\n").slice(0, 2).toSorted()).toEqual([
      "- EMPTY is new.",
      "- It is fast.",
    ]);
    expect([git(["show", "agentctl/todo:README.rst"]).includes("My own line"), git(["status", "--short"])]).toEqual([
      false,
      "M README.rst",
    ]);
  },
);

import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { needs, needsThat } from "../support/needs.js";
import { asUser, checked, copyOf, provide, PYTHON_BACKEND, writeFiles } from "../support/package-managers.ts";
import { COMMIT, filesIn, repository } from "../support/repo.ts";

const EDIT = `echo 'WORD = "edited"' > src/app.py`;
const INSTALL = "python3 -m venv env && env/bin/pip install -e . tool==1.0";
const SAY = "python -c 'import app; print(app.WORD)'";
const pyproject = (version) => `[project]
name = "app"
version = "1.0"
requires-python = ">=3.8"
dependencies = ["tool==${version}"]

[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
`;

/** A package that needs `tool`, whose program prints its own version and a word of the package. */
async function project(w, files = {}) {
  needs("python3");
  const hasVenv = await asUser(w, "python3 -c 'import ensurepip' && echo yes").catch(() => false);
  needsThat(hasVenv, "needs python3-venv");
  const wheels = join(w.folder, "wheels");
  Object.assign(w.env, { PIP_NO_INDEX: "1", PIP_FIND_LINKS: wheels, PYTHONDONTWRITEBYTECODE: "1" });
  repository(w.cwd, {
    ".gitignore": "env/\n*.egg-info\n_version.py\n*.so\n",
    "pyproject.toml": `${pyproject("1.0")}\n[tool.uv]\nno-index = true\nfind-links = ["${wheels}"]\n`,
    "backend.py": PYTHON_BACKEND,
    "src/app.py": 'WORD = "original"\n',
    ...files,
  });
  mkdirSync(wheels);
  await asUser(w, `python3 -c 'import backend; [backend.build_tool("${wheels}", one) for one in ["1.0", "2.0"]]'`);
}

const activate = (w, venv) => Object.assign(w.env, { VIRTUAL_ENV: venv, PATH: `${venv}/bin:${w.env.PATH}` });

describe("with a venv and pip", () => {
  test("a worktree has a copy whose programs, activation and editable install are its own", async ({ w }) => {
    // A space in its path is more than a first line can take.
    w.env.AGENTCTL_HOME = w.home = join(w.folder, "my state");
    mkdirSync(w.home);
    w.configure();
    await project(w);
    await asUser(w, INSTALL);
    const leftovers = ["src/app.egg-info/PKG-INFO", "src/_version.py", "src/fast.cpython-311-x86_64-linux-gnu.so"];
    for (const name of leftovers) w.write(name, "built");
    activate(w, w.path("env"));
    const before = filesIn(w.cwd);
    const { check, worktree, said } = await checked(w, EDIT, 'tool && . env/bin/activate && echo "$VIRTUAL_ENV"');
    expect([check.output, said.includes("Installs")]).toEqual([`tool 1.0 edited\n${copyOf(worktree)}/env`, false]);
    const files = filesIn(worktree.path);
    const naming = Object.keys(files).filter((name) => !name.endsWith(".pyc") && files[name].includes(w.cwd));
    expect([naming, leftovers.map((name) => files[name])]).toEqual([[], ["built", "built", "built"]]);
    expect(filesIn(w.cwd)).toEqual(before);
  });

  test("a checkout that has none gets one in its worktree, which the check uses", async ({ w }) => {
    await project(w);
    const { check, worktree } = await checked(w, EDIT, "tool");
    expect([check.output, await asUser(w, "git status --short", worktree.path)]).toEqual([
      "tool 2.0 edited",
      "M src/app.py",
    ]);
  });

  test("what the work adds to pyproject.toml is installed for its check", async ({ w }) => {
    await project(w);
    await asUser(w, INSTALL);
    const { check } = await checked(w, "sed -i s/tool==1.0/tool==2.0/ pyproject.toml", "env/bin/tool");
    expect([check.output, await asUser(w, "env/bin/tool")]).toEqual(["tool 2.0 original", "tool 1.0 original"]);
  });

  test("requirements that are ahead of the venv are installed in the copy alone", async ({ w }) => {
    await project(w, { "requirements.txt": "\ufefftool==2.0  # newer\r\n" });
    await asUser(w, INSTALL);
    const { check } = await checked(w, "true", "env/bin/tool");
    expect([check.output, await asUser(w, "env/bin/tool")]).toEqual(["tool 2.0 original", "tool 1.0 original"]);
  });
});

describe("with uv", () => {
  async function synced(w) {
    provide(w, "uv");
    await project(w);
    await asUser(w, `uv sync && git add . && ${COMMIT} -m.`);
  }

  test("a worktree has a copy of the venv, which ignores itself", async ({ w }) => {
    await synced(w);
    const { check, said } = await checked(w, EDIT, ".venv/bin/tool && uv run tool");
    expect([check.output.match(/tool 1.0 edited/g).length, said.includes("Installs")]).toEqual([2, false]);
    expect(await asUser(w, ".venv/bin/tool")).toBe("tool 1.0 original");
  });

  test.for([
    ["is missing", "rm -r .venv", "1.0"],
    ["is behind the lockfile", "sed -i.old s/==1.0/==2.0/ pyproject.toml && rm *.old && uv lock", "2.0"],
  ])("a venv that %s is synced", async ([, arrange, version], { w }) => {
    await synced(w);
    await asUser(w, arrange);
    expect((await checked(w, EDIT, ".venv/bin/tool")).check.output).toBe(`tool ${version} edited`);
  });
});

describe("a Python outside the checkout", () => {
  async function outside(w, files) {
    await project(w);
    const venv = join(w.folder, "outside");
    await asUser(w, `python3 -m venv --without-pip ${venv}`);
    writeFiles(await asUser(w, `echo ${venv}/lib/*/site-packages`), files);
    return venv;
  }
  const finder = (w, place) => ({ "__editable___app_1_0_finder.py": `MAPPING = {'app': '${w.path(place)}'}\n` });

  test("imports the worktree's code where its editable install names the checkout", async ({ w }) => {
    activate(w, await outside(w, { "app.pth": `${w.path("src")}\n` }));
    const { check, worktree } = await checked(w, EDIT, SAY);
    expect([check.output, existsSync(join(worktree.path, ".venv"))]).toEqual(["edited", false]);
  });

  test("does so too if only the check names it, and a finder maps the package", async ({ w }) => {
    await outside(w, finder(w, "src/app"));
    w.configure({ worktree: { setup: "true" } });
    expect((await checked(w, EDIT, `~/outside/bin/${SAY}`)).check.output).toBe("edited");
  });

  test("is refused if no PYTHONPATH could lead it there", async ({ w }) => {
    activate(w, await outside(w, finder(w, "src")));
    expect(await w.json("run", "fake", "hi", "--worktree", "--check", SAY)).toMatchObject({
      code: 2,
      error: { message: expect.stringContaining("__editable___app_1_0_finder.py") },
    });
  });
});

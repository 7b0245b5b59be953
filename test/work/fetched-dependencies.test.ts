import { existsSync, globSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { test } from "../support/in-process.ts";
import { needs } from "../support/needs.js";
import { asUser, checked, provide, writeFiles } from "../support/package-managers.ts";
import { COMMIT, repository } from "../support/repo.ts";

const crate = (name, rest = "") => `[package]\nname = "${name}"\nversion = "1.0.0"\n${rest}`;

function rustProject(w) {
  provide(w, "cargo");
  repository(join(w.folder, "word"), { "Cargo.toml": crate("word"), "src/lib.rs": "" });
  const manifest = crate("app", `[dependencies]\nword = { git = "file://${w.folder}/word" }\n`);
  repository(w.cwd, { ".gitignore": "target\n", "Cargo.toml": manifest, "src/lib.rs": "" });
  w.write("target/debug/app");
}

test.for([
  ["a lockfile", `cargo generate-lockfile && git add . && ${COMMIT} -m. && rm -rf $HOME/.cargo`],
  ["none", "true"],
])("Cargo fetches for a project with %s, which gets no new lockfile and no target", async ([, arrange], { w }) => {
  rustProject(w);
  await asUser(w, arrange);
  const { worktree } = await checked(w, "true", "true");
  expect(globSync(".cargo/git/db/word-*", { cwd: w.folder })).toHaveLength(1);
  expect(await asUser(w, "git status --short --ignored", worktree.path)).toBe("");
});

test("a fetch that fails is only a notice, also with a check", async ({ w }) => {
  rustProject(w);
  await asUser(w, "rm -rf $HOME/word");
  expect(await checked(w, "true", "true")).toMatchObject({
    status: "completed",
    said: expect.stringContaining("`cargo fetch` exited with code"),
  });
});

test("Go downloads a project's modules", async ({ w }) => {
  provide(w, "go");
  needs("python3");
  const [module, proxy] = ["module example.invalid/word\n", join(w.folder, "proxy/example.invalid/word/@v")];
  writeFiles(proxy, {
    "v1.0.0.mod": module,
    "v1.0.0.info": { Version: "v1.0.0" },
    "example.invalid/word@v1.0.0/go.mod": module,
  });
  const zip = `import zipfile; zipfile.ZipFile("v1.0.0.zip", "w").write("example.invalid/word@v1.0.0/go.mod")`;
  await asUser(w, `python3 -c '${zip}'`, proxy);
  Object.assign(w.env, { GOPROXY: `file://${w.folder}/proxy`, GOSUMDB: "off", GOFLAGS: "-modcacherw" });
  writeFiles(w.folder, { ".config/go/telemetry/mode": "off" });
  repository(w.cwd, { "go.mod": "module app\n\ngo 1.19\n\nrequire example.invalid/word v1.0.0\n" });
  const { changes } = await checked(w, "true", "true");
  expect([existsSync(join(w.folder, "go/pkg/mod/example.invalid/word@v1.0.0")), changes.files]).toEqual([true, 0]);
});

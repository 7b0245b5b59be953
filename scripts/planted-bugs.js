// npm run planted-bugs. Shows that the simulator can fail: each bug goes into a copy of the source, and must be caught.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PLANTED } from "../test/testing/planted.js";

const RUNS = 2000;
const programFor = (options) => `import { simulate } from "./src/testing/simulator/simulate.ts";
  console.log(JSON.stringify(await simulate(${JSON.stringify(options)})));`;

const root = join(import.meta.dirname, "..");
const read = (file) => (existsSync(join(root, file)) ? readFileSync(join(root, file), "utf8") : "");
const chosen = PLANTED.filter(([bug]) => bug.includes(process.argv[2] ?? ""));

const misfits = chosen.flatMap(([bug, file, right]) => {
  const places = read(file).split(right).length - 1;
  return places === 1 ? [] : `"${bug}" has ${places} places in ${file}, and needs one.`;
});
if (misfits.length > 0) {
  console.error([...misfits, "Fit each to today's source in test/testing/planted.js."].join("\n"));
  process.exit(1);
}

const copy = mkdtempSync(join(tmpdir(), "agentctl-planted-"));
for (const name of ["machines", "adapters", "src", "dist", "package.json"])
  cpSync(join(root, name), join(copy, name), { recursive: true });
symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));

function simulateCopy(options) {
  const { stdout, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", programFor(options)], {
    cwd: copy,
    encoding: "utf8",
  });
  // A copy that does not even run has shown nothing.
  return { violation: stdout === "" ? undefined : JSON.parse(stdout).violations[0], stderr };
}

let caught = 0;
for (const [bug, file, right, wrong] of chosen) {
  const source = read(file);
  writeFileSync(
    join(copy, file),
    source.replace(right, () => wrong),
  );
  const { violation, stderr } = simulateCopy({ seed: 1, runs: RUNS });
  writeFileSync(join(copy, file), source);
  // A violation that is there anyway would catch every bug.
  if (violation && simulateCopy({ seed: violation.seed, runs: 1 }).violation)
    throw new Error(`Run ${violation.seed} fails with no bug planted: ${violation.message}`);
  if (violation) caught++;
  const how = violation
    ? `run ${violation.seed}, ${violation.story.length} moves: ${violation.message}`
    : stderr || `not in ${RUNS} runs`;
  console.log(`${violation ? "caught" : "MISSED"}  ${bug} (${how})`);
}
rmSync(copy, { recursive: true });
console.log(`${caught} of ${chosen.length} caught`);
process.exitCode = caught === chosen.length ? 0 : 1;

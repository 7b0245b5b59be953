// npm run test:agents -- [--all] [VITEST OPTIONS]. Claude and Codex, or with --all every agent that has a tested preset.
import { spawnSync } from "node:child_process";

const args = process.argv.slice(2);
const all = args.includes("--all");
const installs = ["real-agents", "acpx", "projects", ...(all ? ["more-agents"] : [])].flatMap((folder) => [
  "--install",
  `fixtures/${folder}`,
]);
const projects = ["agents", ...(all ? ["more-agents"] : [])].flatMap((project) => ["--project", project]);
const vitest = ["vitest", "run", "--no-file-parallelism", ...projects, ...args.filter((arg) => arg !== "--all")];
process.exitCode =
  spawnSync(process.execPath, ["scripts/ready.cjs", ...installs, ...vitest], { stdio: "inherit" }).status ?? 1;

// Rows for the page, in Chromium.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { launchChromium } from "../test/browser/chromium.js";
import { median, percentile, timed } from "./rig.js";
import { figure, row } from "./table.js";

const [MESSAGES, TASKS, FILES] = [20_000, 200, 1000];

/** Runs in the page. Scrolls up by 100 px in each frame, and returns how long each took. */
async function frameTimes(list) {
  const times = [];
  for (let count = 0, before = await new Promise(requestAnimationFrame); count < 300; count++) {
    list.dispatchEvent(new Event("wheel"));
    list.scrollTop -= 100;
    const now = await new Promise(requestAnimationFrame);
    times.push(now - before);
    before = now;
  }
  return times;
}

const source = (number, word) => `const value = ${word}(${number});\n${"export const other = value + 1;\n".repeat(20)}`;

function commitAll(rig, cwd) {
  for (const args of ["init -q", "config user.name b", "config user.email b@example.invalid", "add .", "commit -qm."])
    execFileSync("git", args.split(" "), { cwd, env: rig.env });
}

async function changeManyFiles(rig, agents) {
  for (let number = 0; number < FILES; number++) rig.write(`src/${number}.js`, source(number, "before"));
  commitAll(rig, rig.cwd);
  for (let number = 0; number < FILES; number++) rig.write(`../changed/src/${number}.js`, source(number, "after"));
  const prompt = `copy ${join(rig.folder, "changed")}`;
  return (await (await agents.run({ agent: "bench", prompt, cwd: rig.cwd, worktree: true })).wait()).conversation;
}

/** In a small repository of its own, since only the page is measured. */
async function landManyTasks(rig) {
  rig.write(
    "../small/TODO.md",
    Array.from({ length: TASKS }, (_, number) => `- [ ] write made${number} it now\n`).join(""),
  );
  const cwd = join(rig.folder, "small");
  commitAll(rig, cwd);
  return (await rig.json("-C", cwd, "plan", "TODO.md", "--agent", "bench", "--any-order", "--no-sandbox")).data.id;
}

export async function* page(rig) {
  await using agents = await rig.connect();
  const conversation = await rig.converse(agents, `messages ${MESSAGES}`);
  const { url, token } = (await rig.json("web", "--port", "0")).data;
  await using browser = await launchChromium();
  const tab = await browser.newPage();
  await tab.goto(`${url}/#token=${token}`);
  async function opening(what, place, ...texts) {
    const times = [];
    for (let round = 0; round < 7; round++) {
      await tab.goto("about:blank");
      times.push(
        await timed(async () => {
          await tab.goto(`${url}/#/${place}`);
          for (const text of texts) await tab.getByText(text).first().waitFor();
        }),
      );
    }
    const time = median(times);
    return row(`The page: from its address to ${what}`, { ours: `${figure(time)} ms` }, "2,000 ms", time <= 2000);
  }
  yield await opening("the end of 20,000 messages", `c/${conversation}`, `Message ${MESSAGES - 1},`);
  const frames = await tab.getByRole("region", { name: "Transcript" }).evaluate(frameTimes);
  const slow = percentile(frames, 0.95);
  yield row(
    "The same: a frame while scrolling, median and 95th percentile",
    { ours: `${figure(median(frames))} and ${figure(slow)} ms` },
    "34 ms",
    slow <= 34,
  );

  await tab.goto("about:blank");
  const change = await changeManyFiles(rig, agents);
  yield await opening("a change of 1,000 files", `c/${change}?tab=changes`, `${FILES} files +`, "= after(0)");
  await tab.goto("about:blank");
  yield await opening("a plan of 200 landed tasks", `plan/${await landManyTasks(rig)}`, `${TASKS} of ${TASKS} landed`);
}

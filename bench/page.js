// Rows for the page, in Chromium.
import { launchChromium } from "../test/browser/chromium.js";
import { median, percentile, timed } from "./rig.js";
import { figure, row } from "./table.js";

const MESSAGES = 20_000;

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

export async function* page(rig) {
  await using agents = await rig.connect();
  const conversation = await rig.converse(agents, `messages ${MESSAGES}`);
  const { url, token } = (await rig.json("web", "--port", "0")).data;
  await using browser = await launchChromium();
  const tab = await browser.newPage();
  await tab.goto(`${url}/#token=${token}`);
  const openings = [];
  for (let round = 0; round < 7; round++) {
    await tab.goto("about:blank");
    openings.push(
      await timed(async () => {
        await tab.goto(`${url}/#/c/${conversation}`);
        await tab.getByText(`Message ${MESSAGES - 1},`).waitFor();
      }),
    );
  }
  const opening = median(openings);
  yield row(
    "The page: from its address to the end of 20,000 messages",
    { ours: `${figure(opening)} ms` },
    "2,000 ms",
    opening <= 2000,
  );
  const frames = await tab.getByRole("region", { name: "Transcript" }).evaluate(frameTimes);
  const slow = percentile(frames, 0.95);
  yield row(
    "The same: a frame while scrolling, median and 95th percentile",
    { ours: `${figure(median(frames))} and ${figure(slow)} ms` },
    "34 ms",
    slow <= 34,
  );
}

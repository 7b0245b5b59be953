import { Writable } from "node:stream";
import type { Event } from "../../../machines/domain/events.ts";
import { Progress } from "../terminal/progress.ts";
import { Screen } from "../terminal/screen.ts";

/** `agentctl logs` has what is older. */
const MAX_LINES = 5000;

/** The end of a job's transcript as `logs` would print it, wrapped to one width. */
export class Transcript {
  readonly #progress: Progress;
  readonly lines = [""];
  readonly job: string;
  readonly width: number;
  seq = 0;
  /** Lines between the last and the bottom of the view. */
  scrolled = 0;

  constructor(job: string, width: number) {
    const sink = new Writable({
      decodeStrings: false,
      write: (text: string, _, done) => {
        const added = (this.lines.pop()! + text).split("\n");
        for (const line of added) this.lines.push(line);
        if (this.scrolled > 0) this.scrolled += added.length - 1;
        this.lines.splice(0, this.lines.length - MAX_LINES);
        done();
      },
    });
    this.job = job;
    this.width = width;
    this.#progress = new Progress(
      new Screen(Object.assign(sink, { isTTY: true, columns: width }) as unknown as NodeJS.WriteStream),
    );
  }

  flush(): void {
    this.#progress.flush();
  }

  add(event: Event): void {
    this.seq = event.seq;
    this.#progress.show(event);
  }
}

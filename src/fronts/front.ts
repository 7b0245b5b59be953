import type { Readable } from "node:stream";
import type { PacedOutput } from "../../adapters/wire/paced-output.ts";
import type { Orchestrator } from "../api/orchestrator.ts";

/** What a server on stdio is given. The server runs until its input ends or is destroyed. */
export interface Stdio {
  readonly input: Readable;
  readonly output: PacedOutput;
  readonly connect: () => Promise<Orchestrator>;
  /** For what the protocol has no place for. */
  readonly warn: (text: string) => void;
}

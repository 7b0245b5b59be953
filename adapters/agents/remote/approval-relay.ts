import type { Answer } from "../../../machines/domain/approval.ts";
import type { Approval } from "../../wire/remote-records.ts";
import type { PermissionRequest } from "../adapter.ts";
import type { TransportHost } from "../transport.ts";

/** How a host and a worker record an answer that came from us. */
const OURS = /^(token |pool$)/;

export interface RelayedAnswer {
  readonly answer: Answer;
  readonly reason?: string;
}

/** Puts another supervisor's approvals to our gate. */
export class ApprovalRelay {
  readonly #host: TransportHost;
  readonly #deliver: (approval: string, answer: RelayedAnswer) => void;
  readonly #asked = new Map<string, AbortController>();

  constructor(host: TransportHost, deliver: (approval: string, answer: RelayedAnswer) => void) {
    [this.#host, this.#deliver] = [host, deliver];
  }

  /** Asks once, however often it is called. */
  ask(approval: Approval, machine: string): void {
    if (approval.answer !== null || this.#asked.has(approval.id)) return;
    const withdrawal = new AbortController();
    this.#asked.set(approval.id, withdrawal);
    let reason: string | undefined;
    void this.#host
      .ask(requestFor(approval, machine), withdrawal.signal, (given) => void (reason = given))
      .then((answer) => answer !== "withdrawn" && this.#deliver(approval.id, { answer, reason }));
  }

  resolve(approval: Approval, machine: string): void {
    const { id, answer, answeredBy } = approval;
    this.#asked.get(id)?.abort();
    if (answer === "deny" && !OURS.test(answeredBy ?? ""))
      this.#host.refused(requestFor(approval, machine), `host: ${answeredBy}`);
  }
}

function requestFor(
  { kind, summary, command, paths, host, input, content, cwd }: Approval,
  machine: string,
): PermissionRequest {
  return { kind, title: summary, command, paths, host, input, content, elsewhere: `${cwd} on ${machine}` };
}

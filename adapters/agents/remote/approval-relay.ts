import type { Answer } from "../../../machines/domain/approval.ts";
import type { Approval } from "../../wire/remote-records.ts";
import type { PermissionRequest } from "../adapter.ts";
import type { TransportHost } from "../transport.ts";

/** How a host and a worker record an answer that came from us. */
const OURS = /^(token |pool$)/;

/** Puts another supervisor's approvals to our gate. */
export class ApprovalRelay {
  readonly #host: TransportHost;
  readonly #deliver: (approval: string, answer: Answer) => void;
  readonly #asked = new Map<string, AbortController>();

  constructor(host: TransportHost, deliver: (approval: string, answer: Answer) => void) {
    [this.#host, this.#deliver] = [host, deliver];
  }

  /** Asks once, however often it is called. */
  ask(approval: Approval, machine: string): void {
    if (approval.answer !== null || this.#asked.has(approval.id)) return;
    const withdrawal = new AbortController();
    this.#asked.set(approval.id, withdrawal);
    void this.#host
      .ask(requestFor(approval, machine), withdrawal.signal)
      .then((answer) => answer !== "withdrawn" && this.#deliver(approval.id, answer));
  }

  resolve(approval: Approval, machine: string): void {
    const { id, answer, answeredBy } = approval;
    this.#asked.get(id)?.abort();
    if (answer === "deny" && !OURS.test(answeredBy ?? ""))
      this.#host.refused(requestFor(approval, machine), `host: ${answeredBy}`);
  }
}

function requestFor(
  { kind, summary, command, paths, input, content, cwd }: Approval,
  machine: string,
): PermissionRequest {
  return { kind, title: summary, command, paths, input, content, elsewhere: `${cwd} on ${machine}` };
}

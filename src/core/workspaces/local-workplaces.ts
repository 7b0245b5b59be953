import type { Checkouts } from "./checkouts.ts";
import { makeCheckout, unmakeCheckout } from "./make-checkout.ts";
import { patchSoFar } from "./patch-so-far.ts";
import { runCheck } from "./run-check.ts";
import { setUp } from "./set-up.ts";
import { closeRecord, notingCheckFiles, openRecord } from "./turn-records.ts";
import type { Workplaces } from "./workplaces.ts";

export function workplacesOf(checkouts: Checkouts): Workplaces {
  return {
    makeCheckout: (order) => makeCheckout(checkouts, order),
    unmakeCheckout: (checkout, env) => unmakeCheckout(checkouts, checkout, env),
    setUp: (job, control) => setUp(checkouts, job, control),
    check: (job, control) =>
      notingCheckFiles(checkouts, job, control.signal, () => runCheck(checkouts.services, job, control)),
    openRecord: (job, signal) => openRecord(checkouts, job, signal),
    patchSoFar: (conversation, env, signal) => patchSoFar(checkouts, conversation, env, signal),
    closeRecord: (job, signal) => closeRecord(checkouts, job, signal),
  };
}

/** How far a job has come on its way to another machine. `uncertain` is after a sending that got no answer. */
export type Delivery = "unsent" | "sending" | "uncertain" | "accepted";

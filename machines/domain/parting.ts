/** When its holder detaches, a conversation's work goes on, is cancelled, or is closed along with it. */
export type Parting = "keep" | "cancel" | "close";

/** For how long an attachment outlasts the last word from its holder, in milliseconds. */
export const LEASE = 15_000;

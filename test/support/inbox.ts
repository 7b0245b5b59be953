import { expect } from "vitest";

/** Waits for the first of the `approvals` or the `questions` in the inbox. */
export async function nextIn(w, list = "approvals", patience = {}) {
  let pending;
  await expect.poll(async () => (pending = (await w.json("approvals")).data[list]), patience).not.toEqual([]);
  return pending[0];
}

/** How each request of the tree ended, such as `allow (mode ask)`. */
export const answersIn = async (w, id) =>
  (await w.json("logs", id)).data.events
    .filter(({ type }) => type === "approval_resolved")
    .map(({ approval }) => `${approval.answer} (${approval.answeredBy})`);

/** A step of the scripted agent. */
export const WHICH_DATABASE = {
  form: "Which database?",
  properties: {
    db: {
      type: "string",
      title: "Database",
      oneOf: [
        { const: "pg", title: "Postgres" },
        { const: "lite", title: "SQLite" },
      ],
    },
  },
};

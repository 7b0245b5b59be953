import { DatabaseSync } from "node:sqlite";

/**
 * Copies the one settled conversation of a journal, whose supervisor has stopped, as `old-1`, `old-2` and so on.
 * Each copy was last used in 1970, and has `jobs` jobs with `events` more messages of `size` characters.
 */
export function addOldConversations(file, { conversations = 1, jobs = 1, events = 1, size = 10 }) {
  using database = new DatabaseSync(file);
  const copier = (table) => {
    const row = database.prepare(`SELECT * FROM ${table} LIMIT 1`).get();
    const names = Object.keys(row);
    const insert = database.prepare(`INSERT INTO ${table} (${names.join()}) VALUES (:${names.join(",:")})`);
    return (changes) => insert.run({ ...row, ...changes });
  };
  const [addConversation, addJob, addEvent] = ["conversations", "jobs", "events"].map(copier);
  const body = JSON.stringify({ type: "message", messageId: "m", text: "x".repeat(size) });
  database.exec("BEGIN");
  for (let number = 1; number <= conversations; number++) {
    const conversation = `old-${number}`;
    addConversation({ id: conversation, updatedAt: 1 });
    for (let turn = 1; turn <= jobs; turn++) {
      const job = `job-${crypto.randomUUID().replaceAll("-", "")}`;
      addJob({ id: job, path: `${job}/`, conversation, turn, idempotencyKey: `${conversation}/${turn}` });
      for (let event = 0; event < events; event++) addEvent({ seq: null, job, type: "message", body });
    }
  }
  database.exec("COMMIT");
}

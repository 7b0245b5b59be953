import { offer } from "../domain-shapes.ts";
import { Conversation, Page, Patch, Removed, Snapshot, sandboxPolicy } from "../records.ts";
import type { ConversationChanges, CreateOptions } from "../request-options.ts";
import {
  AGENT_SETTINGS,
  type Duration,
  LASTING_SETTINGS,
  nullishParams,
  openOverHttp,
  optionalParams,
  TREE_SETTINGS,
} from "../settings.ts";
import { both, count, dictionary, flag, list, optional, record, text } from "../shape.ts";
import { ANYONE, methodsOf, onlyTheUserMay, request, USER_AND_AGENTS } from "./row.ts";

const OPENING_SETTINGS = { ...TREE_SETTINGS, ...LASTING_SETTINGS };
const REMOVAL = onlyTheUserMay("remove conversations");

interface ConversationPageOptions {
  readonly cwd?: string;
  readonly cursor?: string;
  /** The last used comes first. One that is used between two pages can be missed or come twice. */
  readonly by?: "use";
  /** Only those that work for this `project`, by use. */
  readonly project?: string;
}

export const CONVERSATION_REQUESTS = {
  conversationPage: request({
    params: ({ z, text }) => ({
      cwd: text.optional(),
      cursor: z.string().optional(),
      by: z.literal("use").optional(),
      project: text.optional(),
    }),
    result: Page(Conversation),
    access: USER_AND_AGENTS,
    client: (call, caller) => ({
      /** The conversations that no other started, newest first, 50 at a time. Inside a tree, the caller's own. */
      conversations: ({ cwd, cursor, by, project }: ConversationPageOptions = {}) =>
        call({ cwd: cwd && caller.path(cwd), cursor, by, project }),
    }),
    routes: [
      {
        at: "GET /conversations",
        summary: "Those that no other started, newest first",
        takes: ["cwd", "cursor", "by", "project"],
        listAs: "conversations",
        serve: (client, { input }) => client.conversations(input),
      },
    ],
  }),

  /** The one that the user has prompted last from this directory. */
  lastConversation: request({
    params: ({ text }) => ({ cwd: text }),
    result: Conversation,
    access: onlyTheUserMay("use --last; name the conversation"),
  }),

  sandbox: request({
    params: ({ z, text }) => ({
      id: text,
      paths: z.array(text).readonly().optional(),
      hosts: z.array(text).readonly().optional(),
    }),
    result: both(sandboxPolicy, record({ answers: list(record({ target: text, allowed: flag, why: text })) })),
    access: onlyTheUserMay("look at a sandbox"),
    client: (call, caller) => ({
      /** The policy of a job, or of a conversation's last. It also says whether these paths can be written and these hosts reached. */
      sandbox: (id: string, about: { readonly paths?: readonly string[]; readonly hosts?: readonly string[] } = {}) =>
        call({ id, paths: about.paths?.map((path) => caller.path(path)), hosts: about.hosts }),
    }),
  }),

  create: request({
    params: (fields) => ({
      agent: fields.text.optional(),
      env: fields.env,
      name: fields.handle.optional(),
      ...optionalParams(OPENING_SETTINGS, fields),
      repo: fields.repo.optional(),
      ref: fields.ref.optional(),
      cwd: fields.text,
    }),
    result: Conversation,
    access: USER_AND_AGENTS,
    client: (call, caller) => ({
      /** A conversation with no job or process yet. `send` gives it its first turn. */
      createConversation: (options: CreateOptions = {}) =>
        call({ ...options, cwd: caller.path(options.cwd ?? "."), env: caller.environment() }),
    }),
    routes: [
      {
        at: "POST /conversations",
        summary: "Make one, with no job yet",
        takes: ["agent", "name", ...openOverHttp(OPENING_SETTINGS), "repo", "ref"],
        alsoTakes: ({ text }) => ({ cwd: text.optional() }),
        status: 201,
        serve: (client, { input }) => client.createConversation(input),
      },
    ],
  }),

  describe: request({
    params: ({ text }) => ({ id: text }),
    result: both(Conversation, record({ offer })),
    access: ANYONE,
    client: (call) => ({
      /** One conversation, with what its agent offers. */
      conversation: (conversation: string) => call({ id: conversation }),
    }),
    routes: [
      {
        at: "GET /conversations/{id}",
        summary: "One, with what its agent offers",
        serve: (client, { id }) => client.conversation(id),
      },
    ],
  }),

  update: request({
    params: (fields) => ({
      id: fields.text,
      title: fields.text.optional(),
      agent: fields.text.optional(),
      ...nullishParams(AGENT_SETTINGS, fields),
      approve: fields.approveMode.optional(),
      revoke: fields.text.optional(),
    }),
    result: Conversation,
    access: USER_AND_AGENTS,
    client: (call) => ({
      /** A new `approve` holds at once, also for the jobs below. The agent, its model and its effort are refused during a turn. */
      updateConversation: (conversation: string, changes: ConversationChanges) =>
        call({ ...changes, id: conversation }),
    }),
    routes: [
      {
        at: "PATCH /conversations/{id}",
        summary: "Rename it, or change its settings",
        takes: ["title", "agent", "revoke", ...openOverHttp(LASTING_SETTINGS)],
        serve: (client, { id, input }) => client.updateConversation(id, input),
      },
    ],
  }),

  close: request({
    params: ({ text }) => ({ id: text }),
    result: Conversation,
    access: ANYONE,
    client: (call) => ({
      /** Cancels a conversation's work and ends it, along with the conversations that it started. */
      closeConversation: (conversation: string) => call({ id: conversation }),
    }),
    routes: [
      {
        at: "POST /conversations/{id}/close",
        summary: "Stop its work and end it",
        serve: (client, { id }) => client.closeConversation(id),
      },
    ],
  }),

  attach: request({
    params: ({ z, text, parting }) => ({
      id: text,
      parting,
      mcpServers: z
        .array(
          z.union([
            z.strictObject({
              name: text,
              command: text,
              args: z.array(z.string()).readonly(),
              env: z.record(z.string(), z.string()),
            }),
            z.strictObject({
              name: text,
              type: z.enum(["http", "sse"]),
              url: text,
              headers: z.record(z.string(), z.string()),
            }),
          ]),
        )
        .readonly(),
    }),
    result: Snapshot,
    access: USER_AND_AGENTS,
  }),

  /** For the caller who holds the conversation: stops its child, and says how its vendor's program takes the session up. */
  vendorProgram: request({
    params: ({ text, env }) => ({ id: text, env }),
    result: record({ command: text, args: list(text), cwd: text, env: dictionary(text) }),
    access: onlyTheUserMay("open a conversation in its vendor's program"),
  }),

  detach: request({
    params: ({ text, parting }) => ({ id: text, parting: parting.optional() }),
    result: record({}),
    access: USER_AND_AGENTS,
  }),

  patch: request({
    params: ({ z, text }) => ({ id: text, rest: z.int().optional() }),
    // A long one comes in parts. Each but the last has the `rest` by which to ask for the next.
    result: both(Patch, record({ rest: optional(count) })),
    access: USER_AND_AGENTS,
    client: (call) => ({
      /** What a conversation that was started with a `repo` has changed in it, over all its turns. */
      patch: async (conversation: string): Promise<Patch> => {
        let { base, patch, rest } = await call({ id: conversation });
        while (rest !== undefined) {
          const part = await call({ id: conversation, rest });
          [patch, rest] = [patch + part.patch, part.rest];
        }
        return { base, patch };
      },
    }),
  }),

  remove: request({
    params: ({ text }) => ({ id: text }),
    result: Removed,
    access: REMOVAL,
    client: (call) => ({
      /** Deletes a conversation and those that it started. Refuses if any is at work. */
      remove: (conversation: string) => call({ id: conversation }),
    }),
    routes: [
      {
        at: "DELETE /conversations/{id}",
        summary: "Remove it and those that it started",
        serve: (client, { id }) => client.remove(id),
      },
    ],
  }),

  gc: request({
    params: ({ z, duration }) => ({ olderThan: duration, dryRun: z.boolean().optional() }),
    result: Removed,
    access: REMOVAL,
    client: (call) => ({
      /** Deletes conversations that have not been used for that long. */
      gc: (options: { readonly olderThan: Duration; readonly dryRun?: boolean }) => call(options),
    }),
  }),
};

export const conversationMethods = methodsOf(CONVERSATION_REQUESTS);

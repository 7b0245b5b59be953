import type { Approval } from "../../machines/domain/approval.ts";
import type { Offer } from "../../machines/domain/content.ts";
import type { Event } from "../../machines/domain/events.ts";
import type {
  AgentInfo,
  Conversation,
  Found,
  Job,
  LearnedRule,
  Listing,
  Page,
  Patch,
  Plugins,
  Preview,
  Receipt,
  Removed,
  Snapshot,
  Spending,
  TokenInfo,
} from "./records.ts";
import type { Method, Params } from "./requests.ts";

export interface Results {
  start: { readonly job: Job; readonly steered: boolean };
  preview: Preview;
  jobs: Job[];
  /** With `follow`, the answer waits until there is an event or the end. */
  events: { readonly events: readonly Event[]; readonly cursor: number; readonly done: boolean };
  cancel: Job[];
  close: Conversation;
  list: Listing;
  approvals: Approval[];
  answer: Approval;
  agents: AgentInfo[];
  remove: Removed;
  gc: Removed;
  create: Conversation;
  update: Conversation;
  describe: Conversation & { readonly offer: Offer };
  conversationPage: Page<Conversation>;
  jobPage: Page<Job>;
  attach: Snapshot;
  detach: object;
  search: Found[];
  spending: Spending[];
  /** Without a `place`, this was the last page. */
  export: { readonly text: string; readonly place?: Params<"export">["place"] };
  receipt: Receipt;
  patch: Patch;
  identity: { readonly publicKey: string };
  plugins: Plugins;
  tokens: TokenInfo[];
  createToken: TokenInfo & { readonly token: string };
  revokeToken: TokenInfo;
  rules: LearnedRule[];
  scanRules: LearnedRule[];
  changeRule: LearnedRule;
}

/** The Orchestrator reduced to requests and responses in JSON. The core serves it, and the socket carries it. */
export interface Backend {
  /** The caller is itself an agent inside a tree. */
  readonly inside: boolean;
  call<M extends Method>(method: M, params: Params<M>, signal?: AbortSignal): Promise<Results[M]>;
  close(): Promise<void>;
}

export async function* readEvents(
  backend: Backend,
  params: Params<"events">,
  signal?: AbortSignal,
): AsyncGenerator<Event> {
  for (let after = params.after; ;) {
    const { events, cursor, done } = await backend.call("events", { ...params, after }, signal);
    yield* events;
    if (done) return;
    after = cursor;
  }
}

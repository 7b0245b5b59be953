import { createRequire } from "node:module";
import Ajv from "ajv/dist/2020.js";
import { expect, onTestFinished } from "vitest";

const ajv = new Ajv({ strict: false, validateFormats: false });
ajv.addSchema({ $defs: createRequire(import.meta.url)("@agentclientprotocol/sdk/schema/v1/schema.json").$defs }, "acp");

const RESULTS = {
  initialize: "InitializeResponse",
  "session/new": "NewSessionResponse",
  "session/load": "LoadSessionResponse",
  "session/resume": "ResumeSessionResponse",
  "session/list": "ListSessionsResponse",
  "session/close": "CloseSessionResponse",
  "session/delete": "DeleteSessionResponse",
  "session/set_config_option": "SetSessionConfigOptionResponse",
  "session/prompt": "PromptResponse",
};
const CALLS = {
  "session/update": "SessionNotification",
  "session/request_permission": "RequestPermissionRequest",
  "elicitation/create": "CreateElicitationRequest",
  "$/cancel_request": "CancelRequestNotification",
};

export const text = (script) => [{ type: "text", text: typeof script === "string" ? script : JSON.stringify(script) }];
export const reason = (code, why) => ({ error: { code, data: { reason: why } } });

/** A client of `agentctl acp` that keeps every line, and fails its test for one that ACP's schema or limits rule out. */
export class Editor {
  messages = [];
  #methods = new Map();
  #waiting = new Map();
  #faults = [];
  #rest = "";

  static async open(w, { args = [], capabilities = {}, ...options } = {}) {
    const editor = new Editor(w, args, options);
    await editor.request("initialize", { protocolVersion: 1, clientCapabilities: capabilities });
    return editor;
  }

  /** An editor with one new session, which its methods then default to. */
  static async session(w, { mcpServers = [], ...options } = {}) {
    const editor = await Editor.open(w, options);
    editor.created = await editor.request("session/new", { cwd: w.cwd, mcpServers });
    editor.sessionId = editor.created.sessionId;
    return editor;
  }

  constructor(w, args, options) {
    this.cwd = w.cwd;
    this.run = w.start(["acp", ...args], options);
    this.run.child.stdout.on("data", (chunk) => {
      const lines = (this.#rest + chunk).split("\n");
      this.#rest = lines.pop();
      for (const line of lines) this.#receive(line);
    });
    onTestFinished(() => expect(this.#faults).toEqual([]));
  }

  #receive(line) {
    const message = JSON.parse(line);
    const { id, method, params, result, error } = message;
    const definition = method ? CALLS[method] : error ? "Error" : RESULTS[this.#methods.get(id)];
    const validate = ajv.getSchema(`acp#/$defs/${definition}`);
    if (!validate?.(params ?? result ?? error)) this.#faults.push([line.slice(0, 400), validate?.errors?.at(-1)]);
    if (method === "session/update" && Buffer.byteLength(line) > 256 * 1024)
      this.#faults.push("an update is too large");
    this.messages.push(message);
    if (method) return;
    if (!this.#waiting.has(id)) this.#faults.push(`a second or stray response: ${line}`);
    this.#waiting.get(id)?.(error ? { error } : result);
    this.#waiting.delete(id);
  }

  #write = (message) => this.run.type(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);

  /** What is sent in here reaches the server in one read. */
  together(send) {
    this.run.child.stdin.cork();
    const sent = send();
    this.run.child.stdin.uncork();
    return sent;
  }

  request(method, params) {
    const id = `request-${this.#methods.size}`;
    this.#methods.set(id, method);
    this.#write({ id, method, params });
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  prompt = (script, sessionId = this.sessionId) => this.request("session/prompt", { sessionId, prompt: text(script) });
  cancel = (sessionId = this.sessionId) => this.#write({ method: "session/cancel", params: { sessionId } });
  choose = (configId, value) =>
    this.request("session/set_config_option", { sessionId: this.sessionId, configId, value });
  reopen(verb, sessionId = "fake-1", params = {}) {
    this.sessionId = sessionId;
    return this.request(`session/${verb}`, { sessionId, cwd: this.cwd, mcpServers: [], ...params });
  }

  get questions() {
    return this.messages.filter(({ method }) => method === "session/request_permission");
  }

  async question(index = 0) {
    await expect.poll(() => this.questions.length).toBeGreaterThan(index);
    const { id, params } = this.questions[index];
    const answer = (kind) => {
      const { optionId } = params.options.find((option) => option.kind === kind);
      this.#write({ id, result: { outcome: { outcome: "selected", optionId } } });
    };
    return { ...params, id, answer };
  }

  async form(index = 0) {
    const forms = () => this.messages.filter(({ method }) => method === "elicitation/create");
    await expect.poll(() => forms().length).toBeGreaterThan(index);
    const { id, params } = forms()[index];
    return { ...params, fill: (content) => this.#write({ id, result: { action: "accept", content } }) };
  }

  updates(kind = "", sessionId = this.sessionId) {
    return this.messages
      .filter(({ method, params }) => method === "session/update" && params.sessionId === sessionId)
      .map(({ params }) => params.update)
      .filter(({ sessionUpdate }) => sessionUpdate.startsWith(kind));
  }

  said = (sessionId) =>
    this.updates("agent_message_chunk", sessionId)
      .map(({ content }) => content.text)
      .join("");
  hears = (words, sessionId) => expect.poll(() => this.said(sessionId)).toContain(words);

  leave() {
    this.run.child.stdin.end();
    return this.run.done;
  }
}

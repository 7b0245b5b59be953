import { AgentInfo, Plugins, TokenInfo } from "../records.ts";
import { array, both, record, text } from "../shape.ts";
import { ANYONE, methodsOf, onlyTheUserMay, request, USER_AND_AGENTS } from "./row.ts";

const TOKEN_MANAGEMENT = onlyTheUserMay("manage tokens");

export const SETUP_REQUESTS = {
  agents: request({
    params: ({ text }) => ({ cwd: text }),
    result: array(AgentInfo),
    access: ANYONE,
    client: (call, caller) => ({
      /** The agents that this caller can start. */
      agents: (options: { readonly cwd?: string } = {}) => call({ cwd: caller.path(options.cwd ?? ".") }),
    }),
    routes: [
      {
        at: "GET /agents",
        summary: "Every preset and configured agent",
        listAs: "agents",
        serve: (client) => client.agents(),
      },
    ],
  }),

  plugins: request({
    params: ({ text }) => ({ cwd: text }),
    result: Plugins,
    access: USER_AND_AGENTS,
    client: (call, caller) => ({
      /** Which plugins load, and why the others do not. */
      plugins: (options: { readonly cwd?: string } = {}) => call({ cwd: caller.path(options.cwd ?? ".") }),
    }),
    routes: [
      { at: "GET /plugins", summary: "Which load, and why the others do not", serve: (client) => client.plugins() },
    ],
  }),

  tokens: request({
    params: () => ({}),
    result: array(TokenInfo),
    access: TOKEN_MANAGEMENT,
    client: (call) => ({ tokens: () => call({}) }),
  }),

  createToken: request({
    params: ({ z, text, handle }) => ({
      name: handle,
      agents: z.array(text).min(1).readonly().optional(),
      directories: z.array(text).min(1),
      sandbox: z.boolean().optional(),
    }),
    result: both(TokenInfo, record({ token: text })),
    access: TOKEN_MANAGEMENT,
    client: (call, caller) => ({
      /** For the HTTP API, and returned only this once. Default: the installed agents and the current directory. */
      createToken: (name: string, scope: Partial<Pick<TokenInfo, "agents" | "directories" | "sandbox">> = {}) =>
        call({
          name,
          agents: scope.agents,
          sandbox: scope.sandbox,
          directories: (scope.directories ?? ["."]).map((path) => caller.path(path)),
        }),
    }),
  }),

  revokeToken: request({
    params: ({ text }) => ({ name: text }),
    result: TokenInfo,
    access: TOKEN_MANAGEMENT,
    client: (call) => ({ revokeToken: (name: string) => call({ name }) }),
  }),
};

export const setupMethods = methodsOf(SETUP_REQUESTS);

import { errorOf, messageOf } from "../../../machines/domain/failure.ts";
import { RPC, RpcError } from "../../wire/message.ts";
import type { Launch } from "../adapter.ts";
import { authRequired } from "../failures.ts";
import type { AgentConnection } from "./connection.ts";

type Request = (method: string, params: object) => Promise<unknown>;

const wantsSignIn = (error: unknown): error is RpcError => error instanceof RpcError && error.code === RPC.authRequired;

/**
 * Makes the requests that open a session, with `authenticate` where the agent wants that. ACP does not say which methods
 * need a person, and one that does may open a browser. So only the entry or the preset chooses one.
 */
export function withAuthentication(connection: AgentConnection, launch: Launch, methodIds: readonly string[]): Request {
  const { authMethod } = launch.entry as { readonly authMethod?: string };
  const offered = methodIds.join(", ") || "none";

  async function authenticate(params: object): Promise<void> {
    try {
      await connection.request("authenticate", params);
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      const listed = authMethod === undefined ? "" : `; its methods are: ${offered}`;
      throw errorOf(authRequired(launch, messageOf(error) + listed));
    }
  }

  return async (method, params) => {
    if (authMethod !== undefined) await authenticate({ methodId: authMethod });
    try {
      return await connection.request(method, params);
    } catch (error) {
      if (!wantsSignIn(error) || authMethod !== undefined) throw error;
      const way = launch.quirks.authenticate?.(launch, methodIds);
      if (way) return authenticate(way).then(() => connection.request(method, params));
      if (methodIds.length === 0 || launch.quirks.signIn) throw error;
      const { code, message } = authRequired(launch, error.message);
      throw errorOf({ code, message: `${message} If it is signed in, give its entry an "authMethod" of: ${offered}.` });
    }
  };
}

/** How to reach a Temporal service. Certificates and the key are PEM. */
export interface Server {
  readonly address: string;
  readonly namespace: string;
  readonly apiKey: string | undefined;
  readonly tls:
    | false
    | { readonly ca?: string; readonly cert?: string; readonly key?: string; readonly serverName?: string };
}

/** Temporal takes no payload above 2 MB, and a schema travels with the prompt. */
export const MAX_PROMPT_BYTES = 1 << 20;

export function isAddress(text: string): boolean {
  const [, host, port = "7233"] = /^(\[[\da-f:]+\]|\w[\w.-]*)(?::(\d+))?$/i.exec(text) ?? [];
  return host !== undefined && Number(port) >= 1 && Number(port) <= 65_535;
}

import { once } from "node:events";
import { createServer } from "node:net";
import { sharedPath } from "../../api/shared-path.ts";
import { bind, DEFAULT_ADDRESS } from "../../daemon/port.ts";
import type { Connection } from "../../socket/client.ts";
import type { DaemonRequest, WebRequest, WebStatus } from "../../socket/protocol.ts";
import { reach, reachRunning } from "../../socket/reach.ts";
import { type Command, usageError } from "../command.ts";

const LOOPBACK = /^(localhost|127\.[\d.]+|::1)$/;

async function ask<Answer>(daemon: Connection, request: DaemonRequest, params?: WebRequest): Promise<Answer> {
  try {
    return (await daemon.control(request, params)) as Answer;
  } finally {
    await daemon.close();
  }
}

export const web: Command = {
  name: "web",
  args: [],
  summary: "Serve the page and the HTTP API",
  flags: {
    host: { value: "HOST", help: `The address to listen on (default ${DEFAULT_ADDRESS.host})` },
    port: { value: "PORT", help: `Default ${DEFAULT_ADDRESS.port}; 0 takes any that is free` },
    "api-only": { help: "Leave the page out" },
    "tls-cert": { value: "FILE", help: "Serve HTTPS with this certificate, in PEM" },
    "tls-key": { value: "FILE", help: "Its private key" },
  },
  examples: ["agentctl web", "agentctl web --port 0 --api-only --output json"],
  async run(invocation) {
    const { destination, output } = invocation;
    const [cert, key] = [invocation.value("tls-cert"), invocation.value("tls-key")];
    if ((cert === undefined) !== (key === undefined)) throw usageError("--tls-cert and --tls-key go together.");
    const request = {
      tls: cert && key ? { cert: sharedPath(cert), key: sharedPath(key) } : undefined,
      host: invocation.value("host"),
      port: invocation.count("port"),
      apiOnly: invocation.has("api-only"),
      cwd: process.cwd(),
    };
    if ((request.port ?? 0) > 65_535) throw usageError("--port goes up to 65535.");
    const running = await reachRunning(destination);
    if (!running) {
      // No daemon is started for a port that it could not have.
      const probe = createServer();
      await bind(probe, request.host ?? DEFAULT_ADDRESS.host, request.port ?? DEFAULT_ADDRESS.port);
      await once(probe.close(), "close");
    }
    const { url, token, reused } = await ask<{ url: string; token: string; reused: boolean }>(
      running ?? (await reach(destination)),
      "web.start",
      request,
    );
    output.remark(
      reused
        ? "It was already listening, and the listener was reused."
        : "Listening until `agentctl web stop`. Whoever has the token can run programs as you.",
    );
    if (url.startsWith("http:") && !LOOPBACK.test(request.host ?? "localhost"))
      output.warn("This is plain HTTP, so the token can be read on the network. Prefer --tls-cert, or an ssh tunnel.");
    return {
      data: { url, token, reused },
      text: request.apiOnly ? `${url}/api/v1\nAuthorization: Bearer ${token}` : `${url}/#token=${token}`,
    };
  },
};

export const webStatus: Command = {
  name: "web status",
  args: [],
  summary: "Say whether it is listening",
  examples: ["agentctl web status"],
  async run({ destination }) {
    const daemon = await reachRunning(destination);
    const data = daemon ? await ask<WebStatus>(daemon, "web.status") : { running: false, url: null, apiOnly: false };
    return {
      data,
      text: data.running ? `Listening at ${data.url}. \`agentctl web\` prints the link.` : "Not listening.",
    };
  },
};

export const webStop: Command = {
  name: "web stop",
  args: [],
  summary: "Stop listening, and revoke the token",
  examples: ["agentctl web stop"],
  async run({ destination }) {
    // Even with no daemon running, the next would listen again.
    const data = await ask<{ stopped: boolean }>(await reach(destination), "web.stop");
    return { data, text: data.stopped ? "Stopped listening." : "It was not listening." };
  },
};

import { createServer, request, type Server } from "node:http";
import { pipeline } from "node:stream";

/** Stands in for a registry on this machine. It passes on what only reads, and speaks nothing but HTTP. */
export function localRegistryAt(
  host: string,
  port: number,
  authorizationFor: (path: string) => string | undefined,
): Server {
  return createServer(({ method, url: path = "/", headers: given }, response) => {
    if (method !== "GET" && method !== "HEAD")
      return void response.writeHead(403).end("The sandbox only reads a registry.");
    const authorization = authorizationFor(path);
    const { upgrade: _, "content-length": _length, "transfer-encoding": _encoding, ...headers } = given;
    request(
      { host, port, method, path, headers: { ...headers, ...(authorization && { authorization }) }, agent: false },
      (answer) => pipeline(answer, response.writeHead(answer.statusCode!, answer.headers), () => {}),
    )
      .on("error", () => response.destroy())
      .end();
  });
}

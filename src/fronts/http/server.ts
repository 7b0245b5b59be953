import { once } from "node:events";
import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { join } from "node:path";
import { record } from "../../api/shape.ts";
import { authorize, validateOrigin, HttpError, httpError, type Keys, readBody } from "./guard.ts";
import { openApi } from "./openapi.ts";
import { API, type Route, route } from "./route.ts";
import { ROUTES } from "./routes.ts";

const HEARTBEAT = 15_000;
const HEADERS = {
  "cache-control": "no-store",
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
};
const PAGE: Readonly<Record<string, readonly [file: string, type: string]>> = {
  "/": ["index.html", "text/html"],
  "/main.js": ["main.js", "text/javascript"],
  "/page.css": ["page.css", "text/css"],
  "/styles.css": ["styles.css", "text/css"],
  "/index.css": ["index.css", "text/css"],
  "/work.css": ["work.css", "text/css"],
  "/icon.svg": ["icon.svg", "image/svg+xml"],
};
const EVERY_ROUTE: readonly Route[] = [
  ...ROUTES,
  route("GET /openapi.json", "This document", { output: record({}), serve: () => openApi(EVERY_ROUTE) }),
];

export interface Site extends Keys {
  readonly host: string;
  /** The folder of the built page, if that is served. */
  readonly page: string | undefined;
}

function find(method: string, path: string): { readonly found: Route | HttpError; readonly id: string } {
  const parts = path.split("/");
  const fitting = EVERY_ROUTE.filter(
    ({ path: pattern }) =>
      pattern === path || (pattern === parts.toSpliced(2, 1, "{id}").join("/") && parts.length > 2),
  );
  const missing =
    fitting.length > 0
      ? new HttpError(405, "http.method", `Use ${fitting.map((other) => other.method).join(" or ")}.`)
      : new HttpError(404, "http.route", `There is no such route. ${API}/openapi.json lists them.`);
  return { found: fitting.find((candidate) => candidate.method === method) ?? missing, id: parts[2] ?? "" };
}

function checked({ input }: Route, given: unknown): unknown {
  const { data, error } = input?.safeParse(given) ?? {};
  if (!error) return data;
  throw new HttpError(
    400,
    "usage.invalid",
    `${error.issues[0]!.path.join(".") || "The request"}: ${error.issues[0]!.message}.`,
  );
}

async function stream(
  response: ServerResponse,
  type: string,
  parts: AsyncIterable<string>,
  signal: AbortSignal,
): Promise<void> {
  response.writeHead(200, { "content-type": `${type}; charset=utf-8` }).flushHeaders();
  using _ = setInterval(() => type === "text/event-stream" && response.write(":\n\n"), HEARTBEAT);
  for await (const part of parts) if (!response.write(part)) await once(response, "drain", { signal });
  response.end();
}

async function answer(site: Site, request: IncomingMessage, response: ServerResponse): Promise<void> {
  validateOrigin(request, site.host);
  const { pathname, searchParams } = URL.parse(`http://site${request.url}`) ?? new URL("http://site/-");
  if (!pathname.startsWith(`${API}/`)) {
    const [file, type] = (Object.hasOwn(PAGE, pathname) && request.method === "GET" && PAGE[pathname]) || [];
    if (!site.page || !file) throw new HttpError(404, "http.route", `There is no such page. The API is under ${API}.`);
    const content = await readFile(join(site.page, file));
    return void response.writeHead(200, { "content-type": `${type}; charset=utf-8` }).end(content);
  }

  const { found, id } = find(request.method!, pathname.slice(API.length));
  const agents = found instanceof HttpError || !found.open ? authorize(request, site) : site.agents;
  if (found instanceof HttpError) throw found;
  const gone = new AbortController();
  response.on("close", () => gone.abort());
  const body = found.method === "GET" ? Object.fromEntries(searchParams) : await readBody(request);
  const lastEventId = request.headers["last-event-id"] as string | undefined;
  const result = await found.serve({
    agents,
    id,
    input: checked(found, body),
    body,
    lastEventId,
    signal: gone.signal,
  });
  if (typeof found.output === "string")
    return stream(response, found.output, result as AsyncIterable<string>, gone.signal);
  // Before the status goes out, so that a result which is no JSON can still be reported as an error.
  const json = JSON.stringify(result);
  response.writeHead(found.status ?? 200, { "content-type": "application/json" }).end(json);
}

export function serveHttp(site: Site, request: IncomingMessage, response: ServerResponse): void {
  response.setHeaders(new Map(Object.entries(HEADERS)));
  answer(site, request, response).catch((error: unknown) => {
    // A stream that is cut short must not look whole.
    if (response.headersSent) return void response.destroy();
    const { status, code, message } = httpError(error);
    const challenge = status === 401 ? { "www-authenticate": "Bearer" } : {};
    response
      .writeHead(status, { "content-type": "application/json", ...challenge })
      .end(JSON.stringify({ error: { code, message } }));
  });
}

import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { needs } from "./needs.js";

/** Puts the npm that came with this Node on the workspace's PATH. */
export function withNpm(w) {
  symlinkSync(realpathSync(join(dirname(process.execPath), "npm")), join(w.folder, "bin/npm"));
}

function tarballOf(w, name) {
  const folder = mkdtempSync(join(w.home, "package-"));
  mkdirSync(join(folder, "package"));
  writeFileSync(join(folder, "package/package.json"), JSON.stringify({ name, version: "1.0.0" }));
  writeFileSync(join(folder, "package/index.js"), `module.exports = ${JSON.stringify(name)};`);
  return execFileSync("tar", ["-cz", "-C", folder, "package"]);
}

function certificateFor(w, address) {
  needs("openssl");
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(w.folder, name));
  const subject = ["-subj", "/CN=registry", "-addext", `subjectAltName=DNS:${address}`];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, ...subject], {
    stdio: "ignore",
  });
  w.env.NODE_EXTRA_CA_CERTS = cert;
  return { key: readFileSync(key), cert: readFileSync(cert) };
}

/** A private registry of Cargo with one crate, `secret`, over TLS. */
export async function cargoRegistry(w, token) {
  const folder = mkdtempSync(join(w.home, "crate-"));
  mkdirSync(join(folder, "secret-1.0.0"));
  writeFileSync(
    join(folder, "secret-1.0.0/Cargo.toml"),
    '[package]\nname = "secret"\nversion = "1.0.0"\n[lib]\npath = "lib.rs"\n',
  );
  writeFileSync(join(folder, "secret-1.0.0/lib.rs"), "pub const ANSWER: u8 = 42;");
  const crate = execFileSync("tar", ["-cz", "-C", folder, "secret-1.0.0"]);
  const entry = { name: "secret", vers: "1.0.0", deps: [], features: {}, cksum: hash("sha256", crate) };
  const server = createTlsServer(certificateFor(w, "localhost"), ({ url: path, headers }, response) => {
    if (headers.authorization !== token) return response.writeHead(401).end();
    if (path.endsWith("config.json"))
      return response.end(JSON.stringify({ dl: `${url}crates`, "auth-required": true }));
    return response.end(path.startsWith("/crates") ? crate : JSON.stringify(entry));
  });
  await once(server.listen(0, "localhost"), "listening");
  onTestFinished(() => (server.closeAllConnections(), void server.close()));
  const url = `https://localhost:${server.address().port}/`;
  return { index: `sparse+${url}`, checksum: entry.cksum };
}

/** A registry of npm that has version 1.0.0 of every package. With a `token`, it answers nobody else. */
export async function npmRegistry(w, { token, tls = false, address = "127.0.0.2" } = {}) {
  const tarballs = new Map();
  const requests = [];
  function answer({ method, url: path, headers }, response) {
    const isAllowed = token === undefined || headers.authorization === `Bearer ${token}`;
    requests.push({ method, path, isAllowed });
    if (!isAllowed) return response.writeHead(401).end("{}");
    const [, name, file] = /^\/(.*?)(\/-\/.*)?$/.exec(decodeURIComponent(path));
    if (!tarballs.has(name)) tarballs.set(name, tarballOf(w, name));
    const dist = {
      tarball: `${url}${name}/-/1.0.0.tgz`,
      integrity: `sha512-${hash("sha512", tarballs.get(name), "base64")}`,
    };
    const versions = { "1.0.0": { name, version: "1.0.0", dist } };
    response.setHeader("content-type", file ? "application/octet-stream" : "application/json");
    return response.end(
      file ? tarballs.get(name) : JSON.stringify({ name, versions, "dist-tags": { latest: "1.0.0" } }),
    );
  }
  const server = tls ? createTlsServer(certificateFor(w, address), answer) : createServer(answer);
  await once(server.listen(0, address), "listening");
  onTestFinished(() => (server.closeAllConnections(), void server.close()));
  const url = `${tls ? "https" : "http"}://${address}:${server.address().port}/`;
  return {
    url,
    requests,
    downloads: () => requests.filter(({ path }) => path.endsWith(".tgz")).map(({ path }) => path.split("/-/")[0]),
  };
}

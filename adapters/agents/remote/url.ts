/** Why no credential may go there. */
export function flawInUrl(text: string): string | undefined {
  const url = URL.parse(text);
  if (url?.protocol !== "https:" && url?.protocol !== "http:") return "must be an https:// URL";
  if (url.username || url.password || url.search || url.hash)
    return "must have no user, password, query or #. Give the token as a credential";
  const loopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
  return url.protocol === "http:" && !loopback
    ? "is plain HTTP to another machine, where no credential is ever sent. Use https, or a tunnel to loopback"
    : undefined;
}

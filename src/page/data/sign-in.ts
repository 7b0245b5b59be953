const KEY = "token";

export const token = (): string => localStorage.getItem(KEY) ?? "";

/** The link carries the token behind its `#`, which no server sees. It is taken out of the address, and kept for all tabs. */
function takeToken(): boolean {
  const given = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (!given) return false;
  localStorage.setItem(KEY, given);
  location.replace("#/");
  return true;
}

export function watchSignIn(onChange: () => void): void {
  takeToken();
  addEventListener("hashchange", () => takeToken() && onChange());
  addEventListener("storage", ({ key }) => key === KEY && onChange());
}

const KEY = "token";

export const token = (): string => localStorage.getItem(KEY) ?? "";

async function isRevoked(given: string): Promise<boolean> {
  const answer = await fetch("/api/v1/approvals", { headers: { authorization: `Bearer ${given}` } }).catch(() => null);
  return answer?.status === 401;
}

/** The link carries the token behind its `#`, which no server sees. It is taken out of the address, and kept for all tabs. */
async function takeToken(onChange: () => void): Promise<void> {
  const given = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (!given) return;
  // An old link must not sign out the tabs that work.
  if (token() === "" || !(await isRevoked(given))) localStorage.setItem(KEY, given);
  if (location.hash.startsWith("#token=")) location.replace("#/");
  onChange();
}

export function watchSignIn(onChange: () => void): void {
  void takeToken(onChange);
  addEventListener("hashchange", () => void takeToken(onChange));
  addEventListener("storage", ({ key }) => key === KEY && onChange());
}

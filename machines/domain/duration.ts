const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
const PART = /(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)\s*/g;

export const DURATION_FORMS = "write it like 90s, 5m or 1h30m; a bare number is seconds";

/** Milliseconds in `90s`, `5m`, `1h30m` or a number of seconds. Undefined for anything else. */
export function parseDuration(value: string | number): number | undefined {
  const text = typeof value === "number" ? `${value.toFixed(3)}s` : value.trim().toLowerCase();
  if (text.length === 0 || text.length > 40) return undefined;
  const spelt = /^[\d.]+$/.test(text) ? `${text}s` : text;
  if (spelt.replace(PART, "") !== "") return undefined;
  let total = 0;
  for (const [, amount, unit] of spelt.matchAll(PART)) total += Number(amount) * UNITS[unit as keyof typeof UNITS];
  return Number.isSafeInteger(Math.round(total)) ? Math.round(total) : undefined;
}

/** For people: the two largest units, as in `1h30m` or `4.2s`. */
export function formatDuration(millis: number): string {
  if (millis < UNITS.s) return `${Math.round(millis)}ms`;
  if (millis < UNITS.m) return `${Math.floor(millis / 100) / 10}s`;
  const [large, small] = millis < UNITS.h ? (["m", "s"] as const) : (["h", "m"] as const);
  const rest = Math.floor((millis % UNITS[large]) / UNITS[small]);
  return `${Math.floor(millis / UNITS[large])}${large}${rest === 0 ? "" : `${rest}${small}`}`;
}

/** Only the largest unit. */
export const roughly = (millis: number): string =>
  formatDuration(Math.max(1, Math.round(millis / 1000)) * 1000).replace(/(?<=[hm])\d.*/, "");

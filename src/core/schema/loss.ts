import { MAX_DEPTH } from "./types.ts";

const QUOTED = 60;

const shortened = (text: string): string => (text.length > QUOTED ? `${text.slice(0, QUOTED).toWellFormed()}…` : text);

/** One spelling for all the ways to write a number's magnitude: `1.50`, `15e-1` and `0.15E1` are the same. */
function magnitude(number: string): string {
  const [mantissa = "", exponent = "0"] = number.replace(/^-/, "").split(/e/i);
  const [whole = "", fraction = ""] = mantissa.split(".");
  const digits = whole + fraction;
  const first = digits.search(/[1-9]/);
  if (first === -1) return "0";
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return `${digits.slice(first, end)}e${whole.length - first + Number(exponent)}`;
}

function survives(number: string): boolean {
  const parsed = Number(number);
  return Number.isFinite(parsed) && (String(parsed) === number || magnitude(String(parsed)) === magnitude(number));
}

/** The index after the string that opens at `start`. */
function endOfString(json: string, start: number): number {
  let index = start + 1;
  while (json[index] !== '"') index += json[index] === "\\" ? 2 : 1;
  return index + 1;
}

/** What would be lost without a word if this valid JSON were parsed and stored, as a flaw. */
export function lossIn(json: string): string | undefined {
  const tokens = /["{}[\]:]|-?\d[\d.eE+-]*/g;
  // The keys so far of each open object or array.
  const open: (Set<string> | undefined)[] = [];
  let lastString = "";
  for (let found = tokens.exec(json); found; found = tokens.exec(json)) {
    const [token] = found;
    if (token === '"') {
      tokens.lastIndex = endOfString(json, found.index);
      lastString = json.slice(found.index, tokens.lastIndex);
    } else if (token === "{" || token === "[") {
      if (open.push(undefined) > MAX_DEPTH) return `it is nested more than ${MAX_DEPTH} levels deep`;
    } else if (token === "}" || token === "]") {
      open.pop();
    } else if (token === ":") {
      const [keys, key] = [(open[open.length - 1] ??= new Set()), JSON.parse(lastString) as string];
      if (keys.has(key)) return `one object has the key ${shortened(lastString)} twice`;
      keys.add(key);
    } else if (!survives(token)) {
      return `the number ${shortened(token)} cannot be kept exactly, so write it as a string, or with fewer digits`;
    }
  }
  return undefined;
}

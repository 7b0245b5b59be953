import { existsSync } from "node:fs";

const LOCAL = /^file:(?:\/\/(?:localhost)?)?(\/(?!\/).*)$/is;
/** JetBrains puts the drive where the host belongs, and VS Code escapes its colon. */
const ON_DRIVE = /^file:(?:\/\/localhost\/|\/{0,3})([a-z])(?::|%3a)([/\\].*)$/is;
/** How editors name a selection or a symbol after the path: `?column=5#L3:9`, `?symbol=main#L3:9`, `#L3-L9`, `#3,5`. */
const POSITION = /^(?:\?\w+=[^#/]*|\?symbol=[^#]*)?(?:#L?\d+(?:[:,C-]L?\d+){0,3})?$/i;
const LEGAL_IN_URI = /^[\w!#$%&'()*+,./:;=?@[\]~-]*$/;
/** Each costs a look at the disk. */
const MAX_SPLITS = 16;

interface Reading {
  readonly path: string;
  /** The query and the fragment. */
  readonly rest: string;
}

/** Zed escapes a space and leaves a `%` as it is, so whatever is no escape stays. An escaped separator stays too. */
function unescaped(path: string): string {
  return path.replace(/(?:%(?!2f|5c)[\da-f]{2})+/gi, (escapes) => {
    const bytes = Buffer.from(escapes.replaceAll("%", ""), "hex");
    return Buffer.from(bytes.toString()).equals(bytes) ? bytes.toString() : escapes;
  });
}

// oxlint-disable-next-line no-control-regex
const isPlain = (path: string): boolean => !/[\0-\x1f]|\/\.\.(\/|$)/.test(path);
const exists = ({ path }: Reading): boolean =>
  existsSync(process.platform === "win32" ? path.replace(/^\/(?=[a-z]:)/i, "") : path);

/** The reading that the standard gives, if the URI keeps to it. */
function standardReading(written: string): Reading | undefined {
  const path = /^[^?#]*/.exec(written)![0];
  const rest = written.slice(path.length);
  if (!POSITION.test(rest) || /\\|%2f|%5c/i.test(path)) return undefined;
  try {
    const decoded = decodeURIComponent(path);
    return isPlain(decoded) ? { path: decoded, rest } : undefined;
  } catch {
    return undefined;
  }
}

/** Any `?`, `#` or `%` may be part of a name. The longest path comes first, so that `C#/Main.cs` is not taken for `C`. */
function otherReadings(written: string): Reading[] {
  const marks = written.matchAll(/[?#]/g).take(MAX_SPLITS).toArray();
  return [written.length, ...marks.map(({ index }) => index).toReversed()]
    .map((end) => ({ path: written.slice(0, end), rest: written.slice(end) }))
    .filter(({ rest }) => POSITION.test(rest) || !rest.includes("/"))
    .flatMap(({ path, rest }) => [unescaped(path), path].filter(isPlain).map((name) => ({ path: name, rest })));
}

function uriOf({ path, rest }: Reading): string {
  const escapedRest = encodeURI(rest).replace(/%25(?=[\da-f]{2})/gi, "%");
  return `file://${encodeURI(path).replace(/[?#]/g, encodeURIComponent)}${escapedRest}`;
}

/**
 * The URI in a form that any parser reads as the file which the editor meant. Undefined for a `file:` URI that is malformed
 * and names no file. It is judged as written, because a URL parser would tidy a relative path or a `..` into something else.
 */
export function usableUri(uri: string): string | undefined {
  if (!/^\s*file:/i.test(uri)) return uri;
  const [, drive, onDrive] = ON_DRIVE.exec(uri) ?? [];
  const written = onDrive ? `/${drive}:${onDrive.replace(/\\|%5c/gi, "/")}` : LOCAL.exec(uri)?.[1];
  if (!written?.isWellFormed()) return undefined;
  const standard = standardReading(written);
  const reading = standard && exists(standard) ? standard : (otherReadings(written).find(exists) ?? standard);
  if (!reading) return undefined;
  return reading === standard && LEGAL_IN_URI.test(written) ? `file://${written}` : uriOf(reading);
}

const MASK = "•••";
const NAME = String.raw`[\w-]{0,40}(?:token|secret|passw(?:or)?d|pwd|credential|(?:api|access|private)[_-]?key|[_-]key)s?`;
const VALUE = String.raw`(?:"[^"]*"?|'[^']*'?|[^\s&"']+)`;

/** In each, the group is what stays. */
const SECRETS = [
  new RegExp(String.raw`(\b${NAME}["']?\s*[=:]\s*|--${NAME}\s+)${VALUE}`, "gi"),
  /(\b(?:bearer|basic)\s+)[\w.~+/=-]{8,}/gi,
  /(:\/\/[^\s/:@]*:|\s(?:-u|--user)\s+[^\s:]+:)[^\s@/]+/g,
  /()\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|AKIA|ASIA|AIza|eyJ)[\w.-]{12,}/g,
  // Long, and mixed as no word, path or commit id is.
  /()\b(?=\w*[a-z])(?=\w*[A-Z])(?=\w*\d)[A-Za-z\d]{32,}\b/g,
];

/** Hides what looks like a secret. It is a guess, for lines that others may glance at. */
export function masked(text: string): string {
  return SECRETS.reduce((rest, pattern) => rest.replace(pattern, `$1${MASK}`), text);
}

/** Hiding a shorter text would garble ordinary words. */
export const MIN_KEY_LENGTH = 8;

// Names are matched as lower-case words with a space between them.
const NAMES_A_KEY =
  /(token|secret|passw(or)?d|passphrase|authorization|(api|access|private|secret|master|encryption) ?key|(^| )(pass|pat)| pwd)( \d+)?$/;
const HINTS_AT_A_KEY = /token|secret|passw|credential|apikey|webhook|\b(keys?|auth|cookie|salt|sig|signature|dsn)\b/;
const NAMES_NO_KEY =
  /\b(public|publishable|pub|cache|idempotency|gpg|session) key$|\b(id|name|file|path|dir|hash|sha|digest|checksum|integrity|fingerprint|commit|version|branch|ref)( \d+)?$/;

const VENDORS_KEY =
  /(?<![\w-])(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|pypi-|xai-|gsk_|AKIA|ASIA|AIza|eyJ)[\w.-]{16,}/g;
const PRIVATE_KEY = /PRIVATE KEY(?: BLOCK)?-----([^]*?)(?:-----END|$)/g;
const USER_IN_URL = /:\/\/([^\s/:@]*)(?::([^\s/]*))?@/g;
/** As in a query, a connection string, a list of headers or a program's options. */
const INNER_SETTING =
  /(?<![\w.-])([\w.-]{1,64})(?:=|: )((?:bearer |basic |token )?(?:"[^"]*"|'[^']*'|(?!\w+:\/\/)[^\s&;,"']+))/gi;
const SCHEME = /^(bearer|basic|token)\s+(?=\S+$)/i;
const PATH_OR_REFERENCE = /^([~.]*[\\/]|[a-zA-Z]:[\\/]|[a-z][\w+.-]*:\/|\$\{|\$[A-Z_]+$|<.*>$)|\.(json|pem|key|txt)$/;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const USUAL_PASSWORD = /^(pass(word)?|postgres|mysql|root|admin|guest|secret|example|test|dev|changeme|\$\{?\w+\}?)?$/;

const piecesOf = (text: string): string[] => text.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];

/** Words come in longer pieces than random letters and digits do. */
function isChoppy(text: string, usualLength = 3): boolean {
  const pieces = piecesOf(text);
  return pieces.join("").length < usualLength * pieces.length;
}

function isRandom(text: string): boolean {
  const runs = text.match(/[a-z\d]{10,}/gi) ?? [];
  const isNoPhrase = (run: string): boolean =>
    run.length >= 16 && (isChoppy(run, 4) || /\d[a-z]+\d|[a-z]{24}|[A-Z]{24}|\d{20}/.test(run));
  return text.length >= 16 && runs.length > 0 && (isChoppy(text) || runs.some(isNoPhrase));
}

/** Long, and mixed as no word, path or commit id is. */
const isRandomBase64 = (text: string): boolean =>
  /^[\w+/-]{32,}={0,2}$/.test(text) && /[a-z]/.test(text) && /[A-Z]/.test(text) && isRandom(text) && isChoppy(text);

/** A number, or one or two words, such as `postgres` or `my-project`. */
const isEveryday = (text: string): boolean =>
  /^(\d{1,11}|[a-z]{1,14}([ _.-][a-z]{1,14})?)$/i.test(text) &&
  !/[^aeiouy\W\d_]{6}/i.test(text) &&
  piecesOf(text).length <= 2;

function isKeyAsAWhole(name: string, value: string): boolean {
  const words = piecesOf(name).join(" ").toLowerCase();
  const [isNamed, isHinted] = [NAMES_A_KEY.test(words), HINTS_AT_A_KEY.test(words)];
  // One in 64 keys in base64 begins with a slash.
  if (PATH_OR_REFERENCE.test(value)) return isNamed && !/[_-]/.test(value) && isRandomBase64(value);
  if (isNamed) return !isEveryday(value);
  if (NAMES_NO_KEY.test(words) || UUID.test(value) || /\s/.test(value)) return false;
  return isHinted ? isRandom(value) : isRandomBase64(value);
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** A password that could be a word is a key only together with its user. */
function keysOfUser([, user = "", password = ""]: RegExpExecArray): string[] {
  if (password === user || USUAL_PASSWORD.test(password)) return isRandom(user) ? [user] : [];
  if (password.length < MIN_KEY_LENGTH || isEveryday(password)) return [isRandom(user) ? user : `${user}:${password}@`];
  return [password, decoded(password)];
}

function keysInJson(text: string): string[] | undefined {
  const keys: string[] = [];
  try {
    JSON.parse(text, (name, value: unknown) => {
      if (typeof value === "string") keys.push(...keysIn(name, value));
    });
    return keys;
  } catch {
    return undefined;
  }
}

/** Line by line, since a program may print a key with other line ends, or only a part of it. */
const linesOf = (text: string): string[] => text.split(/\s*(?:\r?\n|\\n)\s*/).map((line) => line.trim());

function candidatesIn(name: string, text: string): string[] {
  const inJson = /^[{[]/.test(text) ? keysInJson(text) : undefined;
  if (inJson) return inJson;
  const inPem = [...text.matchAll(PRIVATE_KEY)].flatMap(([, body]) => body!.match(/(?<!\\)[\w+/=]{8,}/g) ?? []);
  if (inPem.length > 0) return inPem;
  const value = text.replace(SCHEME, "");
  if ((value !== text && !isEveryday(value)) || isKeyAsAWhole(name, value))
    return value.includes("\n") ? [value, ...linesOf(value).filter(isRandom)] : [value];
  return [
    ...(text.match(VENDORS_KEY) ?? []).filter(isRandom),
    ...[...text.matchAll(USER_IN_URL)].flatMap(keysOfUser),
    ...(/webhook/i.test(name) ? text.split(/[/?]/).slice(3).filter(isRandom) : []),
    ...[...text.matchAll(INNER_SETTING)].flatMap(([, inner, setting]) => {
      const unquoted = setting!.replace(/^["']|["']$/g, "").replace(SCHEME, "");
      return isKeyAsAWhole(inner!, unquoted) ? [unquoted, decoded(unquoted)] : [];
    }),
  ];
}

/**
 * The keys that a variable, a header or a JSON text holds, by its name and by its look. Unlike `masked`, this leaves
 * whatever could be ordinary text, since a key is hidden wherever it turns up.
 */
export function keysIn(name: string, value: string): string[] {
  return [...new Set(candidatesIn(name, value.trim()))].filter((key) => key.length >= MIN_KEY_LENGTH);
}

export const isKey = (name: string, value: string): boolean => keysIn(name, value).length > 0;

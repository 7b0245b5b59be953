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

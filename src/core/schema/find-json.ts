const FENCE = /^```.*$/m;
/** How much of a line, on either side of some JSON, tells what the JSON is doing there. */
const CONTEXT = 200;

export interface FoundJson {
  readonly text: string;
  readonly value: unknown;
}

/** From a reply's first opening bracket of one kind to its last closing one, with the rest of those two lines. */
interface Span {
  readonly text: string;
  readonly before: string;
  readonly after: string;
  readonly fenced: boolean;
}

function outermost(reply: string, open: string, close: string): Span[] {
  const [start, end] = [reply.indexOf(open), reply.lastIndexOf(close) + 1];
  if (start === -1 || end <= start) return [];
  const lead = reply.slice(0, start);
  return [
    {
      text: reply.slice(start, end),
      before: lead.slice(lead.lastIndexOf("\n") + 1).slice(-CONTEXT),
      after: reply.slice(end, end + CONTEXT).replace(/\n.*/s, ""),
      fenced: lead.split(FENCE).length % 2 === 0,
    },
  ];
}

/** As in `string[]`, `row["id"]` or a link, or one member of a larger value that is broken. */
function isPartOfSomethingElse({ text, before, after }: Span): boolean {
  return (
    (text.startsWith("[") && (/[\w\])]$/.test(before) || after.startsWith("("))) || /(?:"\s*:|\[)\s*$/.test(before)
  );
}

/** Prose is full of brackets that happen to be JSON. The less such a span holds, the more it must stand apart. */
function isMeantAsAnswer(span: Span): boolean {
  const { text, fenced } = span;
  if (isPartOfSomethingElse(span)) return false;
  if (text.includes('"')) return true;
  const [before, after] = [span.before.replace(/[\s`*]+$/, ""), span.after.replace(/^[\s`*]+/, "")];
  const inListItem = /^\s*(?:[-+*]|\d+[.)])\s/.test(span.before);
  if (fenced || inListItem || text === "[ ]") return false;

  const introduced = before === "" || before.endsWith(":");
  const endsLine = /^[.!]?\s*$/.test(after);
  const couldBeFootnote = /^\[\d+\]$/.test(text);
  if (couldBeFootnote) return introduced && (endsLine || (before !== "" && /^[.!]\s/.test(after)));
  const beginsSentence = introduced || /[.!?]$/.test(before);
  const endsSentence = endsLine || /^(?:[.!]\s|\p{Lu})/u.test(after);
  const isEmpty = /^.\s*.$/.test(text);
  return isEmpty ? beginsSentence && endsSentence : beginsSentence || endsSentence;
}

/** Models wrap their JSON in a fence, or in a sentence, however they are asked. */
export function findJson(reply: string): FoundJson | undefined {
  const fenced = reply.split(FENCE).filter((_, index) => index % 2 === 1);
  const inProse = [...outermost(reply, "{", "}"), ...outermost(reply, "[", "]")]
    .filter(isMeantAsAnswer)
    .map(({ text }) => text)
    .sort((a, b) => b.length - a.length);
  for (const text of [reply, ...fenced.reverse(), ...inProse]) {
    try {
      return { text, value: JSON.parse(text) };
    } catch {
      // On to the next guess.
    }
  }
  return undefined;
}

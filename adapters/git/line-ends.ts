// Git may check a file out with other line ends than it had. That is no change to its lines.
// Text is in Latin-1 here, so that each character stands for a byte.

const linesOf = (text: string): string[] => text.split(/(?<=\n)/);

export const withPlainLineEnds = (text: string): string => text.replaceAll("\r\n", "\n");

export const usualLineEndOf = (text: string): string =>
  2 * (text.length - withPlainLineEnds(text).length) >= Math.max(1, text.split("\n").length - 1) ? "\r\n" : "\n";

/** A line that the model has ends as it does there, and any other as most of the model's do. */
export function withLineEndsOf(model: string, text: string): string {
  const [usual, known] = [usualLineEndOf(model), Map.groupBy(linesOf(model).reverse(), withPlainLineEnds)];
  return linesOf(withPlainLineEnds(text))
    .map((line) => known.get(line)?.pop() ?? line.replace(/\n$/, usual))
    .join("");
}

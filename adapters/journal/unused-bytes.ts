// Where a page of SQLite's file holds no data: https://www.sqlite.org/fileformat.html, "B-tree Pages".

const KIND = { interiorIndex: 2, interiorTable: 5, leafIndex: 10, leafTable: 13 } as const;
const POINTER_BYTES = 4;

export type Range = readonly [start: number, end: number];

/** A row that goes on in a chain of further pages, and does not fill the last of them. */
export interface Chain {
  readonly first: number;
  readonly length: number;
  /** Where the row ends in the last page. */
  readonly end: number;
}

const headerBytesOf = (page: Buffer): number => (page[0] === KIND.leafIndex || page[0] === KIND.leafTable ? 8 : 12);
const cellCountOf = (page: Buffer): number => page.readUInt16BE(3);

function varintAt(page: Buffer, start: number): { readonly value: number; readonly end: number } {
  for (let value = 0, at = start; ; at++) {
    const byte = page.readUInt8(at);
    if (at === start + 8) return { value: value * 256 + byte, end: at + 1 };
    value = value * 128 + (byte & 0x7f);
    if (byte < 0x80) return { value, end: at + 1 };
  }
}

/** The gap before the cells and the free blocks among them. Throws a RangeError if the page is not well formed. */
export function gapsIn(page: Buffer): Range[] {
  if (!Object.values<number>(KIND).includes(page[0]!)) throw new RangeError("it is of no known kind");
  const gaps: Range[] = [[headerBytesOf(page) + 2 * cellCountOf(page), page.readUInt16BE(5) || 65_536]];
  for (let block = page.readUInt16BE(1); block !== 0; block = page.readUInt16BE(block)) {
    if (block < gaps.at(-1)![1]) throw new RangeError("its free blocks overlap");
    gaps.push([block + POINTER_BYTES, block + Math.max(POINTER_BYTES, page.readUInt16BE(block + 2))]);
  }
  const cells = cellsIn(page);
  if (gaps.some(([start, end]) => start > end || end > page.length || cells.some((at) => at >= start && at < end)))
    throw new RangeError("its free space is out of place");
  return gaps;
}

function cellsIn(page: Buffer): number[] {
  const [cells, start] = [[] as number[], headerBytesOf(page)];
  for (let left = cellCountOf(page); left > 0; left--) cells.push(page.readUInt16BE(start + 2 * cells.length));
  return cells;
}

export function chainsFrom(page: Buffer): Chain[] {
  const kind = page[0];
  if (kind === KIND.interiorTable) return [];
  const mostInPage = kind === KIND.leafTable ? page.length - 35 : Math.floor(((page.length - 12) * 64) / 255) - 23;
  const leastInPage = Math.floor(((page.length - 12) * 32) / 255) - 23;
  const perPage = page.length - POINTER_BYTES;
  return cellsIn(page).flatMap((cell) => {
    const { value: size, end } = varintAt(page, kind === KIND.interiorIndex ? cell + POINTER_BYTES : cell);
    const rest = (size - leastInPage) % perPage;
    // SQLite keeps such a rest in the page if it fits, and then every page of the chain is full.
    if (size <= mostInPage || leastInPage + rest <= mostInPage) return [];
    const payload = kind === KIND.leafTable ? varintAt(page, end).end : end;
    const length = Math.ceil((size - leastInPage) / perPage);
    return [{ first: page.readUInt32BE(payload + leastInPage), length, end: POINTER_BYTES + rest }];
  });
}

// Our account lies between two marks, so that what people write around it outlasts an update.

/** GitHub's, in characters. */
const LONGEST_BODY = 65_536;
const [BEGIN, BEGIN_UNFINISHED, END] = ["<!-- agentctl -->", "<!-- agentctl: tasks left -->", "<!-- /agentctl -->"];
const OURS = /^<!-- agentctl(?:: tasks left)? -->\r?$[^]*?^<!-- \/agentctl -->/m;

/** It is a draft only since tasks were left, and not by anybody's choice. */
export const awaitsTasks = (body: string): boolean => OURS.exec(body)?.[0].startsWith(BEGIN_UNFINISHED) === true;

export function accountsFor(body: string, commits: readonly string[]): boolean {
  const named = OURS.exec(body)?.[0].match(/(?<=\*\* as )[\da-f]+/g) ?? [];
  return commits.every((commit) => named.some((start) => commit.startsWith(start)));
}

export function bodyWith(earlier: string, account: (limit: number) => string, isAwaitingTasks: boolean): string {
  const found = OURS.exec(earlier);
  const before = found ? earlier.slice(0, found.index) : earlier && `${earlier}\n\n`;
  const after = found ? earlier.slice(found.index + found[0].length) : "";
  const around = (text: string) => `${before}${isAwaitingTasks ? BEGIN_UNFINISHED : BEGIN}\n\n${text}\n${END}${after}`;
  return around(account(LONGEST_BODY - around("").length));
}

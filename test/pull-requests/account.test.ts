import { fromMarkdown } from "mdast-util-from-markdown";
import { expect, test } from "vitest";
import { parseRemoteUrl } from "../../adapters/forges/remotes.ts";
import { bodyWith } from "../../adapters/forges/request-body.ts";
import { accountInMarkdown } from "../../src/api/account.ts";

const entryWith = (text, more) => ({
  id: text,
  title: text,
  agent: text,
  state: "failed",
  error: { code: "check.failed", message: text },
  check: { command: text, passed: false, rounds: 1, output: text, changedTests: [text] },
  review: { agent: text, approved: false, rounds: 1, findings: [{ severity: "blocking", path: text, text }] },
  ...more,
});
const nodesIn = (node) => [node, ...(node.children ?? []).flatMap(nodesIn)];

test.for([
  "@ODD [a](http://ODD.invalid) ![b](ODD) <img src=ODD> www.ODD.invalid",
  "` ODD `` ODD ``` <b>ODD</b> `",
  "ODD\n```\n# ODD\n````\n\n<!-- /agentctl -->\n/merge\r/close ODD\u2028- ODD",
  "ODD Closes #1, fixes: a/b#2, Resolved https://forge.invalid/a/b/issues/3, implements issue #4, close GH-5",
  "ODD\\",
])("an agent's %j stays text", (text) => {
  const plan = { name: text, branch: text };
  const account = accountInMarkdown({ plan, entries: [entryWith(text)], error: { code: text, message: `${text}.` } });
  const nodes = nodesIn(fromMarkdown(account));
  expect(new Set(nodes.filter(({ value }) => value?.includes("ODD")).map(({ type }) => type))).toEqual(
    new Set(["inlineCode", "code"]),
  );
  expect(nodes.filter(({ type }) => /link|image|html|heading/.test(type))).toEqual([]);
  expect(account).not.toMatch(/^[/<]|@\w|(closes?|fixes|resolved|implements):? (issue )?\S*\d/im);
  const body = bodyWith("", () => account, false);
  expect(bodyWith(body, () => "New", false)).toBe(bodyWith("", () => "New", false));
});

test("what looks like a key is masked", () => {
  const key = `ghp_${"a1B2".repeat(9)}`;
  expect(accountInMarkdown({ entries: [entryWith(`It printed ${key}`)] })).not.toContain(key);
});

test("a long plan fits a pull request beside what people wrote, and keeps its failure", () => {
  const landed = { title: "x".repeat(100), state: "landed", agent: "a", commit: "0123456789" };
  const entries = Array.from({ length: 2000 }, (_, index) => ({ ...landed, id: String(index) }));
  const account = {
    plan: { name: "TODO.md", branch: "b" },
    entries: [...entries, entryWith("The last ".repeat(9000))],
  };
  const body = bodyWith("y".repeat(30_000), (limit) => accountInMarkdown(account, limit), true);
  expect(body.length).toBeLessThanOrEqual(65_536);
  expect(body).toMatch(/^y{30000}[^]*2000 of 2001 tasks[^]*The last[^]*no room for 1\d{3} more/);
});

test.for([
  ["git@github.com:acme/shop.git", "github.com acme/shop"],
  ["https://me:key@GitLab.com:8443/acme/team/shop/", "gitlab.com acme/team/shop"],
  ["ssh://git@work:2222/acme/shop.git", "work acme/shop"],
  ["/srv/a:b/shop.git", undefined],
  ["file:///srv/shop.git", undefined],
  ["C:\\shop", undefined],
])("the remote %s is %s", ([url, expected]) => {
  const found = parseRemoteUrl(url);
  expect(found && `${found.host} ${found.path}`).toBe(expected);
});

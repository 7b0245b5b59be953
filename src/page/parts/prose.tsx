import { Anchor } from "@mantine/core";
import { memo, type ReactNode } from "react";
import { ErrorBoundary } from "react-error-boundary";
import Markdown, { type Components } from "react-markdown";
import gfm from "remark-gfm";

/** Only the web is linked to. Any other address, such as a file's, is spelt out. */
export function WebLink({ href = "", children }: { href?: string; children?: ReactNode }): ReactNode {
  if (!/^https?:\/\//i.test(href))
    return href === "" || href === children ? (
      children
    ) : (
      <>
        {children} ({href})
      </>
    );
  return (
    <Anchor href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </Anchor>
  );
}

// Raw HTML is shown as the text that it is. An image would tell its server that the page was read, so it is only named.
const COMPONENTS: Components = {
  img: ({ alt, src }) => (
    <>[image: {[alt, src].filter((part) => typeof part === "string" && part !== "").join(", ")}]</>
  ),
  a: ({ href, children }) => <WebLink href={href}>{children}</WebLink>,
  table: ({ children }) => (
    <div className="wide-table" role="group" aria-label="Table" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
  input: ({ checked }) => <>{checked ? "☑" : "☐"}</>,
  // An agent's headings are not the page's.
  ...Object.fromEntries(
    ["h1", "h2", "h3", "h4", "h5", "h6"].map((name) => [
      name,
      ({ children }: { children?: ReactNode }) => <p className="heading">{children}</p>,
    ]),
  ),
};

/** The parser's time grows with the square of the nesting, so text that nests without end is shown as it is. */
const TOO_DEEP = /^(?:[ \t]*(?:>|[*+-] |\d+[.)] )){60}|[[(]{200}|[*_~]{400}/m;

const asGiven = (url: string): string => url;

export const Prose = memo(({ text }: { text: string }): ReactNode => {
  const raw = <pre className="exact">{text}</pre>;
  if (TOO_DEEP.test(text)) return raw;
  return (
    <ErrorBoundary fallback={raw} resetKeys={[text]}>
      <div className="prose">
        <Markdown remarkPlugins={[gfm]} components={COMPONENTS} urlTransform={asGiven}>
          {text}
        </Markdown>
      </div>
    </ErrorBoundary>
  );
});

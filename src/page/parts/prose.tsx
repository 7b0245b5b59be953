import { memo, type ReactNode } from "react";
import Markdown, { type Components } from "react-markdown";
import gfm from "remark-gfm";

const isWeb = (href: string | undefined): boolean => /^https?:\/\//i.test(href ?? "");

// Raw HTML is shown as the text that it is. An image would tell its server that the page was read, so it is only named.
const COMPONENTS: Components = {
  img: ({ alt, src }) => (
    <>[image: {[alt, src].filter((part) => typeof part === "string" && part !== "").join(", ")}]</>
  ),
  a: ({ href, children }) =>
    isWeb(href) ? (
      <a href={href} title={href} target="_blank" rel="noopener noreferrer">
        {children}
      </a>
    ) : (
      <>{children}</>
    ),
  input: ({ checked }) => <>{checked ? "☑" : "☐"}</>,
};

/** The parser recurses, so text that nests without end is shown as it is. */
const TOO_DEEP = /^[ \t>*+\d.-]{120}|[[(*_~]{60}/m;

export const Prose = memo(({ text }: { text: string }): ReactNode => {
  if (TOO_DEEP.test(text)) return <pre className="exact">{text}</pre>;
  return (
    <div className="prose">
      <Markdown remarkPlugins={[gfm]} components={COMPONENTS}>
        {text}
      </Markdown>
    </div>
  );
});

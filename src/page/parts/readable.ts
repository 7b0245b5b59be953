import { revealed } from "../../text/safe.ts";

/** A joiner is part of the spelling between two emoji, and between two letters of a script that joins them. */
const EMOJI = String.raw`[\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?`;
const JOINING = String.raw`[\p{scx=Arabic}\p{scx=Syriac}\u0900-\u0dff]`;
const JOINER = new RegExp(
  String.raw`((?<=${EMOJI})\u200d(?=${EMOJI})|(?<=${JOINING})[\u200c\u200d](?=${JOINING}))`,
  "u",
);

/** Nothing is left invisible but what belongs to a word. */
export const readable = (text: string): string =>
  text
    .split(JOINER)
    .map((part, index) => (index % 2 === 1 ? part : revealed(part)))
    .join("");

/** Where only some lines end in CRLF, that is news, and stays. */
export const withoutCrlf = (text: string): string => (/(?<!\r)\n/.test(text) ? text : text.replaceAll("\r\n", "\n"));

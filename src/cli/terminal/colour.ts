import { styleText } from "node:util";

export type Colour = "bold" | "dim" | "red" | "green" | "yellow" | "blue" | "magenta" | "cyan";

export type Paint = (text: string, colour: Colour | undefined) => string;

export function painterFor(stream: NodeJS.WriteStream): Paint {
  // Node's own test would obey FORCE_COLOR, and colour what another program reads.
  const coloured = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  return (text, colour) =>
    coloured && colour && text !== "" ? styleText(colour, text, { validateStream: false }) : text;
}

const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, blue: 34, magenta: 35, cyan: 36 } as const;
export type Colour = keyof typeof COLOURS;

export type Paint = (text: string, colour: Colour | undefined) => string;

export function painterFor(stream: NodeJS.WriteStream): Paint {
  const coloured = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  return (text, colour) => (coloured && colour && text !== "" ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text);
}

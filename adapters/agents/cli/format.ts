export const FORMAT_NAMES = ["claude", "codex", "gemini", "text"] as const;
export type FormatName = (typeof FORMAT_NAMES)[number];

import type { Flag } from "./command.ts";

export const SUMMARY_FLAG: Flag = { value: "FILE", help: "Write an account of the work there, in Markdown" };

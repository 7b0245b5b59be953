import { z } from "zod";
import { host, plainPath, variablePattern } from "../wire/fields.ts";

/** The keys of an entry for an agent that is a program on this machine. */
export const PROGRAM_KEYS = {
  command: z.string().min(1),
  args: z.array(z.string()),
  env: z.record(z.string(), z.string()),
  unsetEnv: z.array(z.string()),
  systemPrompt: z.string().min(1),
  /** What it needs in a sandbox, beside what its preset declares. */
  sandbox: z.strictObject({ hosts: z.array(host), state: z.array(plainPath), env: z.array(variablePattern) }).partial(),
};

/** The keys of an entry for an agent on another machine: the directory there, and a certificate's file. */
export const REMOTE_KEYS = { cwd: z.string().min(1), ca: z.string().min(1) };

// What the rows of the table build their parameters from. Only a server loads this file, and with it zod.
import { z } from "zod";
import {
  approveMode,
  count,
  dollars,
  duration,
  flag,
  handle,
  host,
  period,
  price,
  shellLine,
  text,
  variablePattern,
} from "../../adapters/wire/fields.ts";

export const FIELDS = {
  /** Part by part, since a bundle would otherwise carry the whole of zod. */
  z: {
    array: z.array,
    boolean: z.boolean,
    discriminatedUnion: z.discriminatedUnion,
    enum: z.enum,
    int: z.int,
    literal: z.literal,
    looseObject: z.looseObject,
    number: z.number,
    record: z.record,
    strictObject: z.strictObject,
    string: z.string,
    union: z.union,
    unknown: z.unknown,
  },
  approveMode,
  count,
  dollars,
  duration,
  flag,
  handle,
  period,
  price,
  check: z.union([shellLine, z.literal(false)], "must be a command, or false for none"),
  reviewer: z.union([text, z.literal(false)], "must be an agent, or false for none"),
  patterns: z.array(text.regex(/^[^\n\0]+$/, "must be one line"), "must be a list of patterns"),
  text,
  env: z.record(z.string(), z.string().optional()),
  hosts: z.array(host, "must be a list of hosts"),
  variablePatterns: z.array(variablePattern, "must be a list of names"),
  parting: z.enum(["keep", "cancel", "close"]),
  repo: text
    .regex(/^[^-]/, "cannot begin with a dash")
    // The URL would be stored, and with a pool also sent.
    .refine(
      (url) => !/^(https?:\/\/[^/]*|[^/]+:\/\/[^/]*:[^/]*)@/i.test(url),
      "must hold no user or password. Give those to git's credential helper",
    ),
  ref: text.regex(/^[^-+\s:*][^\s:*]*$/, "must name a branch, a tag or a commit"),
};

export type ParamFields = typeof FIELDS;

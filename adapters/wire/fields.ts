import { z } from "zod";
import { APPROVE_MODES } from "../../machines/domain/approval.ts";
import { DURATION_FORMS, parseDuration } from "../../machines/domain/duration.ts";
import { fromNanos, toNanos } from "../../machines/domain/money.ts";
import { isLoopback, splitHost } from "../../machines/domain/sandbox.ts";

// The fields that requests and config files have in common.

export const text = z
  .string()
  .min(1, "cannot be empty")
  .refine((value) => !value.includes("\0"), "cannot contain a NUL");

/** A blank command would succeed, and so pass for a check. */
export const shellLine = text
  .max(32_768, "is too long for a command; put it in a script")
  .regex(/^$|\S/, "cannot be blank");

export const duration = z.union([z.string(), z.number()], DURATION_FORMS).transform((value, context) => {
  const millis = parseDuration(value);
  if (millis === undefined) context.addIssue(`"${value}" is not a duration: ${DURATION_FORMS}`);
  return millis ?? z.NEVER;
});
export const period = duration.refine((millis) => millis > 0, "must be longer than zero");
export const count = z.int("must be a whole number").min(1, "must be at least 1");
export const approveMode = z.enum(APPROVE_MODES, `must be one of ${APPROVE_MODES.join(", ")}`);
export const handle = z
  .string()
  .regex(
    /^(?!job(-|$))[a-z][\w.-]{0,63}$/i,
    'must be a letter, then up to 63 letters, digits, ".", "_" or "-", and not begin with "job-"',
  );

export const flag = z.boolean("must be true or false");

const NAME = String.raw`(\*\.)?[a-z\d_-]+(\.[a-z\d_-]+)*|\[[a-f\d:]+\]`;

/** A host of the sandbox's list. */
export const host = z
  .string()
  .trim()
  .toLowerCase()
  .regex(new RegExp(`^(${NAME})(:[1-9]\\d{0,4})?$`), {
    error: 'must be "name", "*.name" or "name:port", with no scheme or path',
    abort: true,
  })
  .refine((entry) => !/^\d+$/.test(entry), 'is only a port. Give its host too, as in "localhost:5432"')
  .refine((entry) => (splitHost(entry).port ?? 0) < 2 ** 16, "has a port above 65535")
  .refine(
    (entry) => !isLoopback(splitHost(entry).host) || splitHost(entry).port !== undefined,
    'would open every service of this machine, so give its port, as in "localhost:5432"',
  );

/** The name of a variable, in which `*` stands for any text. */
export const variablePattern = z
  .string()
  .regex(/^[^=]*$/, { error: "takes a name and no value. Export the variable, and give its name", abort: true })
  .regex(/^[\w.*-]+$/, 'must be the name of a variable, or a pattern such as "APP_*"');

export const plainPath = text
  .regex(/^[^*?]*$/, "must be one file or folder, with no wildcard")
  .regex(/^(?!\$)/, "takes no variable. Write ~ for your home");

export const dollars = z
  .union([z.string(), z.number().transform((amount) => amount.toFixed(9))])
  .pipe(z.string().regex(/^\$?(\d{1,6}(\.\d*)?|\.\d+)$/, "must be an amount of US dollars, such as 2.50"))
  .transform((amount) => fromNanos(toNanos(amount.replace("$", ""))));

export const price = z.strictObject({
  amount: z
    .string('must be a decimal in quotes, such as "0.25"')
    .regex(/^\d{1,6}(\.\d{1,9})?$/, 'must be a decimal such as "0.25", with up to nine places')
    .transform((amount) => fromNanos(toNanos(amount))),
  currency: z.string().regex(/^[A-Z]{3,8}$/, 'must be a code such as "USD"'),
  per: z.enum(["job", "mtok"], "must be job or mtok"),
});

/** One line of `doctor` or `agents test`. */
export interface Diagnostic {
  readonly name: string;
  readonly status: "passed" | "failed" | "skipped";
  readonly detail: string;
  readonly fix?: string;
}

export const pass = (name: string, detail: string): Diagnostic => ({ name, status: "passed", detail });
export const skip = (name: string, detail: string): Diagnostic => ({ name, status: "skipped", detail });
export const fail = (name: string, detail: string, fix?: string): Diagnostic => ({
  name,
  status: "failed",
  detail,
  fix,
});

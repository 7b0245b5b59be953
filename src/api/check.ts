/** One line of `doctor` or `agents test`. */
export interface Check {
  readonly name: string;
  readonly status: "passed" | "failed" | "skipped";
  readonly detail: string;
  readonly fix?: string;
}

export const pass = (name: string, detail: string): Check => ({ name, status: "passed", detail });
export const skip = (name: string, detail: string): Check => ({ name, status: "skipped", detail });
export const fail = (name: string, detail: string, fix?: string): Check => ({ name, status: "failed", detail, fix });

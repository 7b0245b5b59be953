import { Journal } from "../../../adapters/journal/journal.ts";
import { carryOut, type Order } from "./tasks.ts";

export function read({ file, order }: { readonly file: string; readonly order: Order }): unknown {
  const journal = new Journal(file, { readOnly: true });
  try {
    return carryOut(journal, order);
  } finally {
    journal.close();
  }
}

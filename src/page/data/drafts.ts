// What has been typed and not yet taken. It outlasts a visit to another screen, an error and a reload.
import { useSyncExternalStore } from "react";

const drafts = new Map<string, unknown>();
const listeners = new Set<() => void>();

export function readDraft<Value>(name: string, empty: Value): Value {
  if (!drafts.has(name)) drafts.set(name, JSON.parse(sessionStorage.getItem(`draft ${name}`) ?? "null") ?? empty);
  return drafts.get(name) as Value;
}

export function writeDraft(name: string, value: unknown): void {
  drafts.set(name, value);
  for (const listener of listeners) listener();
  try {
    sessionStorage.setItem(`draft ${name}`, JSON.stringify(value));
  } catch {
    // A draft beyond the browser's quota lasts until a reload.
  }
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useDraft<Value>(name: string, empty: Value): readonly [Value, (value: Value) => void] {
  return [useSyncExternalStore(subscribe, () => readDraft(name, empty)), (value) => writeDraft(name, value)];
}

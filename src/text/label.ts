/** Says whose something is, in a tree. */
export function labelOf({ conversation, depth }: { readonly conversation: string; readonly depth: number }): string {
  return `[${conversation} depth ${depth}]`;
}

import { Anchor } from "@mantine/core";
import type { ReactNode } from "react";
import { conversationLink, type Place } from "../route.ts";

/** A link to a conversation, or to a place in it. */
export function Handle({ id, children = id, ...place }: Place & { id: string; children?: ReactNode }): ReactNode {
  return <Anchor href={conversationLink(id, place)}>{children}</Anchor>;
}

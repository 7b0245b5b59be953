import { Alert, Badge, Button, Group, Text, useComputedColorScheme, useMantineColorScheme } from "@mantine/core";
import type { ReactNode } from "react";
import type { Approval } from "../../machines/domain/approval.ts";
import type { Listing } from "../api/records.ts";
import { ApiError } from "./api.ts";
import { useLive, useRoute } from "./hooks.ts";
import { ConversationView } from "./views/conversation.tsx";
import { Inbox } from "./views/inbox.tsx";
import { Rules } from "./views/rules.tsx";
import { Sidebar } from "./views/sidebar.tsx";
import { Spending } from "./views/spending.tsx";
import { Start } from "./views/start.tsx";

function Header({ view, asking, away }: { view: string; asking: number; away: boolean }): ReactNode {
  const { setColorScheme } = useMantineColorScheme();
  const other = useComputedColorScheme() === "dark" ? "light" : "dark";
  const tab = (path: string, label: ReactNode, current = view === path): ReactNode => (
    <Button
      component="a"
      href={`#/${path}`}
      size="compact-sm"
      variant={current ? "light" : "subtle"}
      color={current ? undefined : "gray"}
      aria-current={current ? "page" : undefined}
    >
      {label}
    </Button>
  );
  return (
    <Group component="header" gap="xs" justify="space-between">
      <Group component="nav" gap={4} aria-label="Views">
        <Text fw={700} mr="sm" className="wide-only">
          agentctl
        </Text>
        {tab("", "Trees", view === "" || view === "c")}
        {tab(
          "inbox",
          <>
            Inbox
            {asking > 0 && (
              <Badge ml={6} size="sm" color="yellow" c="black">
                {asking}
              </Badge>
            )}
          </>,
        )}
        {tab("cost", "Cost")}
        {tab("rules", "Rules")}
        {tab("new", "New")}
      </Group>
      <Group gap="xs">
        <span role="status">{away && <Badge color="red">Reconnecting</Badge>}</span>
        <Button size="compact-xs" variant="default" className="wide-only" onClick={() => setColorScheme(other)}>
          {other === "dark" ? "Dark" : "Light"}
        </Button>
      </Group>
    </Group>
  );
}

export function App(): ReactNode {
  const [view = "", id = ""] = useRoute();
  const { data: listing, error } = useLive<Listing>("/tree");
  const approvals = useLive<{ approvals: Approval[] }>("/approvals").data?.approvals ?? [];
  if (error instanceof ApiError && error.status === 401)
    return (
      <Alert component="header" color="red" title="This page needs its link">
        Run <code>agentctl web</code>, and open the link that it prints.
      </Alert>
    );

  const views: Record<string, ReactNode> = {
    c: <ConversationView key={id} id={id} approvals={approvals} />,
    inbox: <Inbox approvals={approvals} />,
    cost: <Spending />,
    rules: <Rules />,
  };
  const home = view === "" && (listing?.conversations.length ?? 0) > 0;
  return (
    <>
      <title>{approvals.length > 0 ? `(${approvals.length}) agentctl` : "agentctl"}</title>
      <Header view={view} asking={approvals.length} away={error !== undefined} />
      <aside data-wide-only={home ? undefined : ""}>
        {listing && <Sidebar listing={listing} approvals={approvals} current={id} />}
      </aside>
      <main data-wide-only={home ? "" : undefined}>{Object.hasOwn(views, view) ? views[view] : <Start />}</main>
    </>
  );
}

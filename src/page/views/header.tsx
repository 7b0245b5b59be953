import { Badge, Button, Group, Text, useComputedColorScheme, useMantineColorScheme } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { inboxQuery } from "../data/queries.ts";
import { NotifyButton } from "../requests/notify.tsx";

export function Header({ view }: { view: string }): ReactNode {
  const { setColorScheme } = useMantineColorScheme();
  const other = useComputedColorScheme() === "dark" ? "light" : "dark";
  const { data, isSuccess } = useQuery(inboxQuery);
  const waiting = isSuccess ? data.length : 0;
  const tab = (path: string, label: ReactNode, className?: string): ReactNode => (
    <Button
      component="a"
      href={`#/${path}`}
      size="compact-sm"
      className={className}
      variant={view === path ? "light" : "subtle"}
      color={view === path ? undefined : "gray"}
      aria-current={view === path ? "page" : undefined}
    >
      {label}
    </Button>
  );
  return (
    <Group gap={4} justify="space-between" className="bar">
      <title>{waiting > 0 ? `(${waiting}) agentctl` : "agentctl"}</title>
      <Group component="nav" gap={2} aria-label="Views">
        <Text fw={700} mr="sm" className="wide-only">
          agentctl
        </Text>
        {tab("", "Home")}
        {tab("new", "New")}
        {tab(
          "inbox",
          <>
            Inbox
            <Badge
              ml={4}
              px={4}
              w="1.75rem"
              size="sm"
              color="yellow"
              c="black"
              style={{ visibility: waiting > 0 ? undefined : "hidden" }}
            >
              {waiting}
            </Badge>
          </>,
        )}
        {tab("all", "All", "narrow-only")}
        {tab("cost", "Cost")}
        {tab("rules", "Rules")}
      </Group>
      <Group gap="xs" ml="auto">
        <NotifyButton pending={data} />
        <Button size="compact-xs" variant="default" onClick={() => setColorScheme(other)}>
          {other === "dark" ? "Dark" : "Light"}
        </Button>
      </Group>
    </Group>
  );
}

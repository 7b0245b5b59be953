import { Button, Group, Text } from "@mantine/core";
import { type ReactNode, useCallback, useEffect, useMemo, useState } from "react";
import { Virtuoso } from "react-virtuoso";
import type { Event } from "../../../machines/domain/events.ts";
import { Quiet } from "../parts/state.tsx";
import { Entry } from "./entry.tsx";
import { type Match, matchesIn, showMatch } from "./matches.ts";
import { useFollowing } from "./use-following.ts";

interface Props {
  readonly entries: readonly Event[];
  /** The entry to open at. Otherwise it opens at the end. */
  readonly found: number | undefined;
  /** What a search has found there. */
  readonly text: string;
}

/** Only the entries in view exist, so which calls are open is kept here. */
export function Transcript({ entries, found, text }: Props): ReactNode {
  const [scroller, setScroller] = useState<HTMLElement | Window | null>(null);
  const [following, setFollowing] = useFollowing(scroller as HTMLElement | null, found === undefined);
  const [opened, setOpened] = useState<Readonly<Record<number, boolean>>>({});
  const [match, setMatch] = useState(found === undefined ? undefined : { entry: found, place: 0 });
  // A list that is made anew opens exactly at an entry, and one that scrolls there has to guess.
  const [{ jumps, opensAt }, setOpening] = useState({ jumps: 0, opensAt: found });
  const matches = useMemo(() => matchesIn(entries, text), [entries, text]);
  const current = matches.findIndex(({ entry, place }) => entry === match?.entry && place === match.place);
  const onToggle = useCallback(
    (index: number, open: boolean): void => {
      setOpened((before) => ({ ...before, [index]: open }));
      setFollowing(false);
    },
    [setFollowing],
  );
  useEffect(() => {
    const isAtMatch = scroller && match && text !== "" && !following;
    return isAtMatch ? showMatch(scroller as HTMLElement, text, match.place) : undefined;
  }, [scroller, match, text, following]);

  function jump(to: Match | undefined): void {
    setMatch(to);
    setOpening({ jumps: jumps + 1, opensAt: to?.entry ?? 0 });
    setFollowing(false);
  }
  const button = (label: string, onClick: () => void): ReactNode => (
    <Button size="compact-xs" variant="default" onClick={onClick}>
      {label}
    </Button>
  );

  if (entries.length === 0) return <Quiet>Nothing has been said yet.</Quiet>;
  return (
    <>
      <Group gap="xs">
        {button("Jump to the start", () => jump(undefined))}
        {matches.length > 1 && (
          <>
            {button("Previous match", () => jump(matches.at(Math.max(0, current) - 1)))}
            {button("Next match", () => jump(matches[(current + 1) % matches.length]))}
            <Text size="xs" c="dimmed" role="status">
              {current === -1 ? `${matches.length} matches` : `Match ${current + 1} of ${matches.length}`}
            </Text>
          </>
        )}
      </Group>
      <div className="transcript">
        <Virtuoso
          key={jumps}
          scrollerRef={setScroller}
          role="region"
          aria-label="Transcript"
          data={entries}
          // Left to guess from one long entry, it can ask for more height than a browser gives an element.
          defaultItemHeight={32}
          initialTopMostItemIndex={
            opensAt === undefined ? { index: "LAST", align: "end" } : { index: opensAt, align: "start" }
          }
          itemContent={(index, event) => (
            <Entry
              event={event}
              index={index}
              named={entries[index - 1]?.job !== event.job}
              level={Math.max(0, event.depth - entries[0]!.depth)}
              found={index === match?.entry}
              open={opened[index]}
              onToggle={onToggle}
            />
          )}
        />
        {!following && (
          <Button size="compact-xs" className="to-end" onClick={() => (setMatch(undefined), setFollowing(true))}>
            Jump to the end
          </Button>
        )}
      </div>
    </>
  );
}

import { Button } from "@mantine/core";
import { type ReactNode, useCallback, useState } from "react";
import { Virtuoso } from "react-virtuoso";
import type { Event } from "../../../machines/domain/events.ts";
import { Quiet } from "../parts/state.tsx";
import { Entry } from "./entry.tsx";
import { useFollowing } from "./use-following.ts";

interface Props {
  readonly entries: readonly Event[];
  /** The entry to open at. Otherwise it opens at the end. */
  readonly found: number | undefined;
}

/** Only the entries in view exist, so which calls are open is kept here. */
export function Transcript({ entries, found }: Props): ReactNode {
  const [scroller, setScroller] = useState<HTMLElement | Window | null>(null);
  const [following, setFollowing] = useFollowing(scroller as HTMLElement | null, found === undefined);
  const [opened, setOpened] = useState<Readonly<Record<number, boolean>>>({});
  const onToggle = useCallback(
    (index: number, open: boolean): void => {
      setOpened((before) => ({ ...before, [index]: open }));
      setFollowing(false);
    },
    [setFollowing],
  );

  if (entries.length === 0) return <Quiet>Nothing has been said yet.</Quiet>;
  return (
    <div className="transcript">
      <Virtuoso
        scrollerRef={setScroller}
        role="region"
        aria-label="Transcript"
        data={entries}
        // Left to guess from one long entry, it can ask for more height than a browser gives an element.
        defaultItemHeight={32}
        initialTopMostItemIndex={
          found === undefined ? { index: "LAST", align: "end" } : { index: found, align: "start" }
        }
        itemContent={(index, event) => (
          <Entry
            event={event}
            index={index}
            named={entries[index - 1]?.job !== event.job}
            level={Math.max(0, event.depth - entries[0]!.depth)}
            found={index === found}
            open={opened[index]}
            onToggle={onToggle}
          />
        )}
      />
      {!following && (
        <Button size="compact-xs" className="to-end" onClick={() => setFollowing(true)}>
          Jump to the end
        </Button>
      )}
    </div>
  );
}

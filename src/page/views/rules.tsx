import { Group, Stack } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { LearnedRule } from "../../api/records.ts";
import { rulesQuery } from "../data/queries.ts";
import { ActionButton, useAction } from "../parts/action.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { Heading, Quiet } from "../parts/state.tsx";
import { Rule } from "./rule.tsx";

const answersTo = ({ evidence }: LearnedRule): number => evidence.allowed + evidence.denied;

/** The most answered first. That does not change with a rule's state, so an adopted one stays where it was. */
function List({ rules }: { rules: readonly LearnedRule[] }): ReactNode {
  const sorted = rules.toSorted((a, b) => answersTo(b) - answersTo(a) || a.name.localeCompare(b.name));
  const { few = [], enough = [] } = Object.groupBy(sorted, ({ state }) => (state === "observing" ? "few" : "enough"));
  const cards = (some: readonly LearnedRule[]): ReactNode =>
    some.map((rule, position) => <Rule key={rule.id} rule={rule} position={position} />);
  return (
    <>
      {enough.length === 0 && <Quiet>Nothing is proposed yet.</Quiet>}
      {cards(enough)}
      {few.length > 0 && (
        <details>
          <summary>Too few answers, or conflicting ones ({few.length})</summary>
          <Stack gap="xs" mt="xs">
            {cards(few)}
          </Stack>
        </details>
      )}
    </>
  );
}

export function Rules(): ReactNode {
  const [query, action] = [useQuery(rulesQuery), useAction()];
  return (
    <>
      <Group justify="space-between">
        <Heading>Learned rules</Heading>
        <ActionButton action={action} does={() => query.refetch()}>
          Scan new answers
        </ActionButton>
      </Group>
      <Quiet>Answers that you keep giving become proposals here. None is a rule until you adopt it.</Quiet>
      <Loaded query={query} what="the rules">
        {({ rules }) => <List rules={rules} />}
      </Loaded>
    </>
  );
}

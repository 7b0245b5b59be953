import { Table } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { sumUsage } from "../../../machines/domain/usage.ts";
import type { Spending as Row } from "../../api/records.ts";
import { totalCostOf } from "../../api/tree.ts";
import { spendingQuery } from "../data/queries.ts";
import { Loaded } from "../parts/loaded.tsx";
import { Heading, Quiet } from "../parts/state.tsx";

const HEAD = ["Agent", "Cost", "Jobs", "Cost unknown", "Tokens in", "Tokens out"];

const tokens = (count: number | null): string => count?.toLocaleString("en") ?? "-";

function cellsOf({ agent, jobs, unpriced, usage }: Row): ReactNode[] {
  return [agent, totalCostOf(usage, unpriced), jobs, unpriced, tokens(usage.inputTokens), tokens(usage.outputTokens)];
}

function totalOf(rows: readonly Row[]): Row {
  const sum = (name: "jobs" | "unpriced"): number => rows.reduce((total, row) => total + row[name], 0);
  return {
    agent: "Total",
    jobs: sum("jobs"),
    unpriced: sum("unpriced"),
    usage: sumUsage(rows.map(({ usage }) => usage)),
  };
}

export function Spending(): ReactNode {
  return (
    <>
      <Heading>Cost by agent</Heading>
      <Quiet>
        Of every stored job, as its agent reported it. A dash is unknown, which is not zero, and ~ is an estimate.
      </Quiet>
      <Loaded query={useQuery(spendingQuery)} what="the costs">
        {({ agents }) =>
          agents.length === 0 ? (
            <Quiet>No job is stored.</Quiet>
          ) : (
            <div className="wide-table" role="group" aria-label="Costs" tabIndex={0}>
              <Table
                striped
                maw="50rem"
                horizontalSpacing={6}
                data={{ head: HEAD, body: agents.map(cellsOf), foot: cellsOf(totalOf(agents)) }}
              />
            </div>
          )
        }
      </Loaded>
    </>
  );
}

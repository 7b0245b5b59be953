import { Alert } from "@mantine/core";
import { type ReactNode, useEffect } from "react";
import { ErrorBoundary } from "react-error-boundary";
import { messageOf } from "../../machines/domain/failure.ts";
import { client } from "./data/client.ts";
import { type Connection, ConnectionContext, useWatchedConnection } from "./data/connection.ts";
import { Confirmations } from "./parts/confirm.tsx";
import { Heading, Problem } from "./parts/state.tsx";
import { usePlace } from "./parts/use-place.ts";
import { type Route, useRoute } from "./route.ts";
import { Comparison } from "./views/comparison.tsx";
import { ConversationView } from "./views/conversation.tsx";
import { Header } from "./views/header.tsx";
import { Home } from "./views/home.tsx";
import { Inbox } from "./views/inbox.tsx";
import { PlanView } from "./views/plan.tsx";
import { Rules } from "./views/rules.tsx";
import { Sidebar } from "./views/sidebar.tsx";
import { Spending } from "./views/spending.tsx";
import { StartPlan } from "./views/start-plan.tsx";
import { Start } from "./views/start.tsx";

function Outage({ connection }: { connection: Connection }): ReactNode {
  if (connection === "refused")
    return (
      <Alert color="red" p="xs" radius={0} title="This page needs its link">
        Its link is missing or has been revoked. Run <code>agentctl web</code>, and open the link that it prints.
      </Alert>
    );
  return (
    connection === "away" && (
      <Alert color="red" p="xs" radius={0} title="agentctl does not answer">
        The daemon has stopped or hangs, or <code>web stop</code> has revoked this link. Run <code>agentctl web</code>.
        This page reconnects by itself, unless that prints a new link.
      </Alert>
    )
  );
}

function View({ view, id, query }: Route): ReactNode {
  switch (view) {
    case "c":
      return <ConversationView key={id} id={id} query={query} />;
    case "compare":
      return <Comparison ids={[...new Set(id.split(","))]} />;
    case "plan":
      return id === "" ? <StartPlan /> : <PlanView key={id} id={id} />;
    case "inbox":
      return <Inbox />;
    case "all":
      return (
        <>
          <Heading>All conversations</Heading>
          <Sidebar current="" />
        </>
      );
    case "cost":
      return <Spending />;
    case "rules":
      return <Rules />;
    case "new":
      return <Start />;
    default:
      return <Home />;
  }
}

export function App(): ReactNode {
  const route = useRoute();
  const [connection, main] = [useWatchedConnection(), usePlace(location.hash)];
  useEffect(() => {
    if (connection === "up") void client.invalidateQueries({ predicate: ({ state }) => state.status === "error" });
  }, [connection]);
  return (
    <ConnectionContext value={connection}>
      <header>
        <Header view={route.view} />
        <Outage connection={connection} />
      </header>
      <main ref={main} tabIndex={-1}>
        <ErrorBoundary
          resetKeys={[route.view, route.id]}
          fallbackRender={({ error }) => <Problem>{`This cannot be shown: ${messageOf(error)}`}</Problem>}
        >
          <View {...route} />
        </ErrorBoundary>
      </main>
      <aside className="wide-only">{route.view !== "all" && <Sidebar current={route.id} />}</aside>
      <Confirmations />
    </ConnectionContext>
  );
}

import type { Command } from "../command.ts";
import { agentsAdd, agentsCatalog, agentsDescribe, agentsInstall, agentsList, agentsRemove } from "./agents.ts";
import { approvals, approve, deny } from "./approvals.ts";
import { cancel } from "./cancel.ts";
import { agentsTest, doctor } from "./checks.ts";
import { close } from "./close.ts";
import { daemonLogs } from "./daemon-logs.ts";
import { daemonRestart, daemonStart, daemonStatus, daemonStop } from "./daemon.ts";
import { demo } from "./demo.ts";
import { gc, rm } from "./housekeeping.ts";
import { logs } from "./logs.ts";
import { ps } from "./ps.ts";
import { result } from "./result.ts";
import { run } from "./run.ts";
import { send } from "./send.ts";
import { acp, mcp, scv } from "./serve.ts";
import { setup } from "./setup.ts";
import { simulate } from "./simulate.ts";
import { wait } from "./wait.ts";

/** In the order of the help. */
export const COMMANDS: readonly Command[] = [
  run,
  send,
  wait,
  result,
  cancel,
  close,
  ps,
  logs,
  approvals,
  approve,
  deny,
  rm,
  gc,
  demo,
  doctor,
  simulate,
  setup,
  acp,
  mcp,
  scv,
  agentsList,
  agentsCatalog,
  agentsDescribe,
  agentsAdd,
  agentsRemove,
  agentsInstall,
  agentsTest,
  daemonStart,
  daemonStop,
  daemonRestart,
  daemonStatus,
  daemonLogs,
];

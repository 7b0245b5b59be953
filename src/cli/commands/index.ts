import type { Command } from "../command.ts";
import { agentsAdd, agentsRemove } from "./agent-entries.ts";
import { agentsCatalog, agentsDescribe, agentsInstall, agentsList } from "./agents.ts";
import { answer, approvals, approve, deny } from "./approvals.ts";
import { exportTree, search } from "./archive.ts";
import { batch } from "./batch.ts";
import { cancel } from "./cancel.ts";
import { apply, diff, discard, undo } from "./changes.ts";
import { agentsTest, doctor } from "./checks.ts";
import { close } from "./close.ts";
import { daemonLogs } from "./daemon-logs.ts";
import { daemonRestart, daemonStart, daemonStatus, daemonStop } from "./daemon.ts";
import { demo } from "./demo.ts";
import { gc, rm } from "./housekeeping.ts";
import { logs } from "./logs.ts";
import { ps } from "./ps.ts";
import { receipt, verify } from "./receipts.ts";
import { result } from "./result.ts";
import { rulesAdopt, rulesAudit, rulesList, rulesReject, rulesReopen, rulesRollback, rulesScan } from "./rules.ts";
import { run } from "./run.ts";
import { sandbox } from "./sandbox.ts";
import { send } from "./send.ts";
import { acp, mcp, scv } from "./serve.ts";
import { setup } from "./setup.ts";
import { simulate } from "./simulate.ts";
import { tokensCreate, tokensList, tokensRevoke } from "./tokens.ts";
import { top } from "./top.ts";
import { pluginsList, trust } from "./trust.ts";
import { wait } from "./wait.ts";
import { web, webStatus, webStop } from "./web.ts";
import { worker } from "./worker.ts";

/** In the order of the help. */
export const COMMANDS: readonly Command[] = [
  run,
  send,
  batch,
  wait,
  result,
  diff,
  apply,
  discard,
  undo,
  cancel,
  close,
  ps,
  top,
  logs,
  search,
  exportTree,
  receipt,
  verify,
  approvals,
  approve,
  deny,
  answer,
  sandbox,
  rm,
  gc,
  demo,
  doctor,
  simulate,
  setup,
  acp,
  mcp,
  scv,
  web,
  webStatus,
  webStop,
  worker,
  tokensCreate,
  tokensList,
  tokensRevoke,
  trust,
  pluginsList,
  rulesList,
  rulesScan,
  rulesAdopt,
  rulesReject,
  rulesReopen,
  rulesRollback,
  rulesAudit,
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

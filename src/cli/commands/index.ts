import type { Command } from "../command.ts";
import { agentsAdd, agentsRemove } from "./agent-entries.ts";
import { agentsCatalog, agentsDescribe, agentsInstall, agentsList } from "./agents.ts";
import { answer, approvals, approve, deny } from "./approvals.ts";
import { exportTree, search } from "./archive.ts";
import { batch } from "./batch.ts";
import { cancel } from "./cancel.ts";
import { apply, diff, discard, undo, update } from "./changes.ts";
import { chat } from "./chat.ts";
import { close } from "./close.ts";
import { completion } from "./completion.ts";
import { daemonLogs } from "./daemon-logs.ts";
import { daemonRestart, daemonStart, daemonStatus, daemonStop } from "./daemon.ts";
import { demo } from "./demo.ts";
import { agentsTest, doctor } from "./diagnose.ts";
import { gc, rm } from "./housekeeping.ts";
import { init } from "./init.ts";
import { logs } from "./logs.ts";
import { open } from "./open.ts";
import { land, plan } from "./plan.ts";
import { pr } from "./pr.ts";
import { ps } from "./ps.ts";
import { receipt, verify } from "./receipts.ts";
import { result } from "./result.ts";
import { resume } from "./resume.ts";
import { review } from "./review.ts";
import { rulesAdopt, rulesAudit, rulesList, rulesReject, rulesReopen, rulesRollback, rulesScan } from "./rules.ts";
import { run } from "./run.ts";
import { sandbox } from "./sandbox.ts";
import { send } from "./send.ts";
import { acp, mcp, scv } from "./serve.ts";
import { setup } from "./setup.ts";
import { simulate } from "./simulate.ts";
import { status } from "./status.ts";
import { tokensCreate, tokensList, tokensRevoke } from "./tokens.ts";
import { top } from "./top.ts";
import { pluginsList, trust } from "./trust.ts";
import { wait } from "./wait.ts";
import { web, webStatus, webStop } from "./web.ts";
import { worker } from "./worker.ts";

export const DAILY_COMMANDS: readonly Command[] = [plan, run, send, chat, status, diff, apply, land, resume, cancel];

/** By their headings in the help. */
export const OTHER_COMMANDS: Readonly<Record<string, readonly Command[]>> = {
  "Watch work": [wait, result, ps, top, logs, web, webStatus, webStop],
  "Answer agents": [approvals, approve, deny, answer],
  "Steer work": [review, pr, undo, update, discard, open, close, batch],
  "Look back": [search, exportTree, receipt, verify],
  "Clean up": [rm, gc],
  "Set up": [
    demo,
    init,
    doctor,
    agentsList,
    agentsCatalog,
    agentsDescribe,
    agentsAdd,
    agentsRemove,
    agentsInstall,
    agentsTest,
    setup,
    completion,
  ],
  Rights: [
    sandbox,
    trust,
    pluginsList,
    rulesList,
    rulesScan,
    rulesAdopt,
    rulesReject,
    rulesReopen,
    rulesRollback,
    rulesAudit,
  ],
  "Serve others": [acp, mcp, scv, worker, tokensCreate, tokensList, tokensRevoke],
  "The supervisor": [daemonStart, daemonStop, daemonRestart, daemonStatus, daemonLogs, simulate],
};

export const COMMANDS: readonly Command[] = [...DAILY_COMMANDS, ...Object.values(OTHER_COMMANDS).flat()];

import { join } from "node:path";
import type { Edit } from "../../../../adapters/git/changes.ts";
import { shownPath } from "../../../../adapters/git/paths.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import { loadConfig } from "../../config/load.ts";
import { askGate } from "../../jobs/asking/ask-gate.ts";
import type { Caller } from "../../jobs/caller.ts";
import { explainPath } from "../../workspaces/sandbox/explain.ts";

/** For a model, an apply is an edit like any other. An MCP host asks its own user about the tool. */
export async function approveApply(
  caller: Caller,
  id: string,
  top: string,
  edits: readonly Edit[],
  signal?: AbortSignal,
): Promise<void> {
  const { services, inside, mcp, configFile } = caller;
  if (edits.length === 0) return;
  const denied = (by: string): AgentctlError =>
    new AgentctlError("approval.denied", `Applying ${id} is an edit, which was denied (${by}). Nothing was changed.`);
  if (!inside) {
    const mode = mcp && (mcp.approve ?? loadConfig(services.options.config, configFile, top).approve);
    if (mode === "none" || mode === "reads") throw denied(`mode ${mode}`);
    return;
  }
  const { sandbox, sandboxed } = inside.job.settings;
  const barred =
    sandbox &&
    edits
      .map(({ path }) => explainPath(sandbox.paths, sandboxed, join(top, shownPath(path))))
      .find(({ access }) => access !== "write");
  if (barred) throw new AgentctlError("access.denied", `${id} was not applied, because of the sandbox: ${barred.text}`);
  const request = {
    kind: "edit",
    alsoKinds: edits.some(({ after }) => !after) ? (["delete"] as const) : undefined,
    title: `Apply the changes of ${id}, which \`agentctl diff ${id}\` shows`,
    command: null,
    paths: edits.map(({ path }) => join(top, shownPath(path))),
    input: { conversation: id },
    content: [],
  } as const;
  const { answer, by, reason } = await askGate(services, inside.job, request, {
    signal,
    startersMode: inside.job.settings.approve,
  });
  if (answer !== "allow") throw denied(reason === undefined ? by : `the user says: ${reason}`);
}

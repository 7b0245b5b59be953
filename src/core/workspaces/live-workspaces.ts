import type { WorkspaceRow, WorkspaceSettings } from "../../../adapters/journal/workspaces.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import {
  type Act,
  type WorkspaceCommand,
  type WorkspaceEvent,
  type WorkspaceInput,
  workspaceMachine,
} from "../../../machines/workspace.ts";
import { type Actor, operation } from "../runtime/actor.ts";
import type { Step } from "../runtime/step.ts";
import { consult } from "../runtime/transition.ts";
import type { Services } from "../services.ts";
import type { Workplaces } from "./workplaces.ts";

type Needs = Pick<Services, "interpreter" | "journal" | "changes" | "options"> & { workplaces(): Promise<Workplaces> };

const inputOf = ({ path, conversation, discarded }: WorkspaceRow): WorkspaceInput => ({
  path,
  handle: conversation,
  discarded,
});

/** Does nothing to one that has been removed. */
export function amendWorkspace(
  { journal: { workspaces } }: Step,
  id: string,
  change: Partial<WorkspaceSettings>,
): void {
  const row = workspaces.get(id);
  if (row) workspaces.update(id, { settings: { ...row.settings, ...change } });
}

/** Carries out what the charts of the workspaces decide. One gets its chart when it is first used. */
export class LiveWorkspaces {
  readonly #needs: Needs;
  readonly #actors = new Map<string, Actor<typeof workspaceMachine, WorkspaceEvent>>();
  /** For our git, as it removes one that was abandoned. */
  readonly #environments = new Map<string, Environment>();

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  /** Throws if the chart would refuse the event. Changes nothing. */
  throwIfRefused(row: WorkspaceRow, event: WorkspaceEvent): void {
    const actor = this.#actors.get(row.id);
    if (actor) actor.throwIfRefused(event);
    else consult(workspaceMachine, inputOf(row), event);
  }

  send(step: Step, id: string, event: WorkspaceEvent): void {
    const row = step.journal.workspaces.get(id);
    if (row) (this.#actors.get(id) ?? this.#spawn(step, row)).send(event);
  }

  /** Has the chart in the act's state for as long as `work` takes. */
  async during<Result>(
    row: WorkspaceRow,
    act: Act,
    by: readonly string[],
    work: () => Promise<Result>,
  ): Promise<Result> {
    const { interpreter } = this.#needs;
    await interpreter.request((step) => {
      this.throwIfRefused(row, { type: "begin", act, by });
      this.send(step, row.id, { type: "begin", act, by });
    });
    try {
      return await work();
    } finally {
      interpreter.step((step) => this.send(step, row.id, { type: "ended" }));
    }
  }

  /** Runs `work` now, or in a later step if the workspace is being applied, changed or discarded. */
  afterAct(id: string, work: () => void): void {
    const { interpreter, changes } = this.#needs;
    const isFree = (): boolean => !this.#actors.get(id)?.snapshot.hasTag("acting");
    if (isFree()) return work();
    changes.until([id], isFree).then(
      () => interpreter.step(() => this.afterAct(id, work)),
      () => {},
    );
  }

  /** For one that got no conversation. Resolves once it is gone. */
  async abandon(id: string, env: Environment): Promise<void> {
    const { interpreter, changes, journal } = this.#needs;
    this.#environments.set(id, env);
    interpreter.step((step) => this.send(step, id, { type: "abandoned" }));
    await changes.until([id], () => !journal.workspaces.get(id)).catch(() => {});
  }

  #spawn(step: Step, row: WorkspaceRow) {
    const { id } = row;
    const { interpreter, changes, options } = this.#needs;
    const actor = interpreter.spawn(workspaceMachine, {
      input: inputOf(row),
      project({ journal }, { context: { handle, discarded } }, before) {
        if (before && (before.context.handle !== handle || before.context.discarded !== discarded))
          journal.workspaces.update(id, { conversation: handle, discarded });
        changes.touch([id]);
      },
      perform: (command: WorkspaceCommand, current) => {
        if (command.type === "refuse") throw new Error(`A workspace was used unchecked: ${command.failure.message}`);
        if (command.type === "forget") return this.#forget(current, id);
        const [stored, env] = [current.journal.workspaces.get(id)!, this.#environments.get(id) ?? process.env];
        return operation<WorkspaceEvent>(async () => {
          await (await this.#needs.workplaces()).unmake(stored, env);
          return { type: "removed" };
        });
      },
      onFailure(failure, command): WorkspaceEvent | void {
        options.log(`A fault in the workspace ${row.path}`, { cause: failure.message });
        if (command?.type === "removeFiles") return { type: "removed" };
      },
    });
    this.#actors.set(id, actor);
    step.onRollback(() => this.#actors.delete(id));
    return actor;
  }

  #forget({ journal }: Step, id: string): void {
    journal.workspaces.delete(id);
    this.#actors.delete(id);
    this.#environments.delete(id);
  }
}

import { Checkbox, NativeSelect, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { APPROVE_MODES, type ApproveMode } from "../../../machines/domain/approval.ts";
import type { Preview } from "../../api/records.ts";
import { optionsOf, type Settings, type TextName } from "./settings.ts";

const MODES: Record<ApproveMode, string> = {
  none: "deny everything",
  reads: "allow reads, deny the rest",
  ask: "allow reads, ask for the rest",
  edits: "allow reads and edits, ask for the rest",
  all: "allow everything",
};

interface Props {
  readonly settings: Settings;
  readonly onChange: (settings: Settings) => void;
  readonly installed: readonly string[];
  readonly configured: Preview | undefined;
  readonly atFault: TextName | undefined;
  /** A plan's tasks are unattended, and each has a worktree. */
  readonly isPlan?: boolean;
}

/** The options of `run`, which a plan takes too. */
export function Fields({ settings, onChange, installed, configured, atFault, isPlan }: Props): ReactNode {
  const options = optionsOf(settings);
  const text = (name: TextName, filledIn?: string) => ({
    value: settings[name] ?? filledIn ?? "",
    error: atFault === name && "This was refused.",
    onChange: ({ target: { value } }: { target: { value: string } }) =>
      onChange({ ...settings, [name]: value || (filledIn === undefined ? undefined : "") }),
  });
  const flag = (name: "worktree" | "sandbox") => ({
    checked: options[name] ?? false,
    onChange: ({ target }: { target: { checked: boolean } }) => onChange({ ...settings, [name]: target.checked }),
  });
  const usual = (value: string) => ({
    value: "",
    label: settings.unattended ? `${value}, as it is unattended` : "as configured",
  });
  return (
    <>
      {!isPlan && (
        <Checkbox
          label="Unattended"
          description="Nobody has to watch: it is confined to its own checkout, may do everything there, and waits at a usage limit."
          checked={settings.unattended ?? false}
          onChange={({ target }) =>
            onChange({ ...settings, unattended: target.checked, worktree: undefined, sandbox: undefined })
          }
        />
      )}
      <div className="fields">
        <TextInput label="Directory" placeholder={configured?.cwd ?? "where agentctl web was run"} {...text("cwd")} />
        <TextInput label="Base" placeholder="a branch or commit to start from" {...text("base")} />
        <TextInput
          label="Check"
          placeholder="a command that must pass, such as npm test"
          {...text("check", configured?.check?.command)}
        />
        <TextInput
          label="Reviewer"
          placeholder="an agent that must approve the work"
          list="reviewers"
          {...text("review", configured?.review?.agent)}
        />
        <NativeSelect
          label="Approvals"
          data={[usual("all"), ...APPROVE_MODES.map((value) => ({ value, label: `${value}: ${MODES[value]}` }))]}
          {...text("approve")}
        />
        <NativeSelect
          label="At a usage limit"
          data={[
            usual("wait"),
            "fail",
            "wait",
            ...installed.map((value) => ({ value, label: `hand over to ${value}` })),
          ]}
          {...text("onLimit")}
        />
        <TextInput
          label="Budget in USD"
          placeholder={isPlan ? "for the whole plan" : "for each agent's tree"}
          inputMode="decimal"
          {...text("budget")}
        />
      </div>
      <datalist id="reviewers">
        {installed.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      {!isPlan && (
        <Checkbox
          label="Worktree"
          description="It works in a checkout of its own, and you apply its changes."
          disabled={options.base !== undefined}
          {...flag("worktree")}
        />
      )}
      <Checkbox
        label="Sandbox"
        description="It can write only its directory, and reach only listed hosts."
        {...flag("sandbox")}
      />
    </>
  );
}

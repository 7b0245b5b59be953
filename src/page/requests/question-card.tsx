import { Checkbox, Group, Radio, Stack, Textarea, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { type Field, type Question, readValue, type Value, type Values } from "../../../machines/domain/question.ts";
import { hintFor } from "../../text/question-details.ts";
import { useDraft } from "../data/drafts.ts";
import { path, post } from "../data/http.ts";
import { ActionButton, useAction, useArmed } from "../parts/action.tsx";
import { Handle } from "../parts/handle.tsx";
import { Prose } from "../parts/prose.tsx";
import { readable } from "../parts/readable.ts";
import { Card, type CardProps } from "./card.tsx";

/** What has been entered for one field. */
interface Entered {
  readonly chosen?: readonly string[];
  readonly typed?: string;
}

const YES_OR_NO = [
  { value: "true", title: "Yes" },
  { value: "false", title: "No" },
];

const optionsOf = ({ type, options = [] }: Field): NonNullable<Field["options"]> =>
  type === "boolean" ? YES_OR_NO : options;

function preset(field: Field): Entered {
  const given = [field.default ?? []].flat().map(String);
  return optionsOf(field).length > 0 ? { chosen: given } : { typed: given.join(", ") };
}

function valueFrom(field: Field, { chosen = [], typed = "" }: Entered): Value | undefined {
  // The default was filled in, so an empty field means that it is not wanted.
  if (optionsOf(field).length === 0) return typed.trim() === "" ? undefined : readValue(field, typed);
  const all = typed.trim() === "" ? chosen : [...chosen, typed.trim()];
  if (all.length === 0) return undefined;
  return field.type === "choices" ? all : field.type === "boolean" ? all[0] === "true" : all.at(-1);
}

function Input({
  field,
  entered,
  onChange,
}: {
  field: Field;
  entered: Entered;
  onChange: (entered: Entered) => void;
}): ReactNode {
  const { type, title, description, required, open } = field;
  const { chosen = [], typed = "" } = entered;
  const labels = {
    size: "sm" as const,
    label: readable(title),
    description: description && readable(description),
    withAsterisk: required,
  };
  if (optionsOf(field).length === 0) {
    const Box = type === "text" ? Textarea : TextInput;
    return (
      <Box
        {...labels}
        placeholder={hintFor(field)}
        value={typed}
        onChange={({ target }) => onChange({ typed: target.value })}
      />
    );
  }
  const Option = type === "choices" ? Checkbox : Radio;
  const options = (
    <Stack gap={6} mt={6}>
      {optionsOf(field).map(({ value, title: name, description: more }) => (
        <Option key={value} value={value} label={readable(name)} description={more && readable(more)} />
      ))}
    </Stack>
  );
  return (
    <div>
      {type === "choices" ? (
        <Checkbox.Group {...labels} value={[...chosen]} onChange={(values) => onChange({ typed, chosen: values })}>
          {options}
        </Checkbox.Group>
      ) : (
        <Radio.Group {...labels} value={chosen[0] ?? null} onChange={(value) => onChange({ chosen: [value] })}>
          {options}
        </Radio.Group>
      )}
      {open && (
        <TextInput
          size="xs"
          mt={6}
          aria-label={`${title}, in your own words`}
          placeholder="In your own words"
          value={typed}
          onChange={({ target }) => onChange({ typed: target.value, chosen: type === "choices" ? chosen : [] })}
        />
      )}
    </div>
  );
}

export function QuestionCard({ request: question, pending, position }: CardProps<Question>): ReactNode {
  const { id, job, conversation, text, fields } = question;
  const [action, armed] = [useAction({ once: true }), useArmed(position)];
  const [entered, setEntered] = useDraft(`answer ${id}`, fields.map(preset));
  const values = Object.fromEntries(
    fields.map((field, index) => [field.name, valueFrom(field, entered[index]!)]),
  ) as Values;
  const reply = (answer: Values | null) => () => post(path`/questions/${id}`, { answer });
  const controls = (
    <Group gap="xs">
      <ActionButton variant="filled" disabled={!armed} action={action} does={reply(values)}>
        {fields.length === 0 ? "Yes" : "Answer"}
      </ActionButton>
      <ActionButton disabled={!armed} action={action} does={reply(null)}>
        Decline
      </ActionButton>
    </Group>
  );
  return (
    <Card
      request={question}
      pending={pending}
      action={action}
      headline={
        <>
          <Handle id={conversation} job={job} /> has a question
        </>
      }
      controls={controls}
    >
      <Prose text={readable(text)} />
      <Stack component="fieldset" gap="xs" className="form" {...{ disabled: !pending }}>
        {fields.map((field, index) => (
          <Input
            key={field.name}
            field={field}
            entered={entered[index]!}
            onChange={(value) => setEntered(entered.with(index, value))}
          />
        ))}
      </Stack>
    </Card>
  );
}

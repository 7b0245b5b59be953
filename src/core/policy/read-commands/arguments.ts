import type { Word } from "unbash";
import { hasGlob } from "../script.ts";
import { FIND, READ_COMMANDS, SED_LINES, type Syntax } from "./table.ts";

/** What a command that is understood would read. */
export interface Reading {
  readonly paths: readonly Word[];
  readonly deep?: boolean;
}

const lists = (options: string | undefined, option: string): boolean => options?.split(/\s+/).includes(option) ?? false;

/** The options in one word, and whether the last of them takes the next word. Undefined if any is unknown. */
function optionsIn(word: string, syntax: Syntax): { names: string[]; takesNext: boolean } | undefined {
  const { flags, valued, optional, counts } = syntax;
  if (counts && /^-\d+$/.test(word)) return { names: [], takesNext: false };
  if (word.startsWith("--")) {
    const [name = word] = word.split("=", 1);
    const known = lists(valued, name) || lists(optional, name) || lists(flags, word);
    return known ? { names: [name], takesNext: lists(valued, word) } : undefined;
  }
  const names: string[] = [];
  for (const letter of word.slice(1)) {
    const name = `-${letter}`;
    names.push(name);
    if (lists(valued, name)) return { names, takesNext: names.length === word.length - 1 };
    if (lists(optional, name)) break;
    if (!lists(flags, name)) return undefined;
  }
  return { names, takesNext: false };
}

function bySyntax(args: readonly Word[], syntax: Syntax): Reading | undefined {
  const { operands: kind = "paths", patternFrom, deep } = syntax;
  const [operands, late]: [Word[], Word[]] = [[], []];
  let wantsPattern = kind === "pattern";
  for (let index = 0; index < args.length; index++) {
    const word = args[index]!;
    if (word.value === "--") {
      operands.push(...args.slice(index + 1));
      break;
    }
    if (!/^-./s.test(word.value)) {
      operands.push(word);
      continue;
    }
    const options = optionsIn(word.value, syntax);
    // `--include=*.ts` is common, and whatever it might expand to is still that option.
    if (!options || (hasGlob(word) && !/^--[a-z-]+=/.test(word.text))) return undefined;
    wantsPattern &&= !options.names.some((name) => lists(patternFrom, name));
    const value = options.takesNext ? args[++index] : undefined;
    if (value && hasGlob(value)) return undefined;
    // BSD's programs take no option after an operand, so there its value would be a file.
    if (value && operands.length > 0) late.push(value);
  }
  if (kind === "none" && operands.length > 0) return undefined;
  const texts = kind === "text" ? operands.splice(0) : wantsPattern ? operands.splice(0, 1) : [];
  return texts.some(hasGlob) ? undefined : { paths: [...operands, ...late], deep };
}

function byFind(args: readonly Word[]): Reading | undefined {
  const start = args.findIndex(({ value }) => /^[-!(]/.test(value));
  const expression = start === -1 ? [] : args.slice(start);
  for (let index = 0; index < expression.length; index++) {
    const { value } = expression[index]!;
    if (lists(FIND.valued, value)) index++;
    else if (!lists(FIND.flags, value)) return undefined;
  }
  return expression.some(hasGlob) ? undefined : { paths: args.slice(0, args.length - expression.length) };
}

function bySed([option, script, ...files]: readonly Word[]): Reading | undefined {
  return option?.value === "-n" && SED_LINES.test(script?.value ?? "") ? bySyntax(files, {}) : undefined;
}

/** `name` is a program, or `git` and its subcommand. */
export function readingOf(name: string, args: readonly Word[]): Reading | undefined {
  if (name === "find") return byFind(args);
  if (name === "sed") return bySed(args);
  // It has no option that matters, and prints one that it does not know, such as `---`.
  if (name === "echo") return args.some(hasGlob) ? undefined : { paths: [] };
  return Object.hasOwn(READ_COMMANDS, name) ? bySyntax(args, READ_COMMANDS[name]!) : undefined;
}

import { type Command, usageError } from "../command.ts";

/** The first argument of the call by which a script asks for candidates. The words typed so far follow it. */
export const COMPLETE = "--complete";

/** Where agentctl offers nothing, each shell falls back on the names of files. */
const SCRIPTS: Readonly<Record<string, string>> = {
  bash: `_agentctl() {
  local IFS=$'\\n'
  COMPREPLY=($(agentctl ${COMPLETE} "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _agentctl agentctl`,
  zsh: `_agentctl() {
  local -a found
  found=(\${(f)"$(agentctl ${COMPLETE} "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -- $found; else _files; fi
}
compdef _agentctl agentctl`,
  fish: `function __agentctl_complete
  set -l current (commandline -ct)
  set -l found (agentctl ${COMPLETE} (commandline -opc)[2..] "$current" 2>/dev/null)
  if set -q found[1]; printf '%s\\n' $found; else; __fish_complete_path "$current"; end
end
complete -c agentctl -f -a '(__agentctl_complete)'`,
};

export const completion: Command = {
  name: "completion",
  args: ["SHELL"],
  summary: "Print completions for bash, zsh or fish",
  examples: ["agentctl completion bash >> ~/.bashrc", "agentctl completion fish | source"],
  async run({ args: [shell = ""] }) {
    if (!Object.hasOwn(SCRIPTS, shell))
      throw usageError(`There is no completion for "${shell}". Name bash, zsh or fish.`);
    return { data: { script: SCRIPTS[shell] }, text: SCRIPTS[shell] };
  },
};

/** Gives the project an empty remote, `origin`. Returns a function that runs git in that. */
export function withRemote(w, git) {
  const path = `${w.folder}/remote/origin.git`;
  git(["init", "--bare", path]);
  git(["remote", "add", "origin", path]);
  return (args) => git(["--git-dir", path, ...args]);
}

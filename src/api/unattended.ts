/** The settings for work that nobody watches. Each can be given otherwise. */
export const UNATTENDED = {
  worktree: true,
  sandbox: true,
  approve: "all",
  onLimit: "wait",
  approvalTimeout: "24h",
} as const;

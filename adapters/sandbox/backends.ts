import { AgentctlError } from "../../machines/domain/failure.ts";
import type { SandboxBackend } from "./backend.ts";

export async function backendFor(platform: NodeJS.Platform): Promise<SandboxBackend> {
  if (platform === "linux") return (await import("./bubblewrap.ts")).bubblewrap;
  if (platform === "darwin") return (await import("./seatbelt.ts")).seatbelt;
  throw new AgentctlError(
    "sandbox.unavailable",
    "The sandbox needs Linux or macOS, so nothing was started. On Windows, run agentctl in WSL 2.",
  );
}

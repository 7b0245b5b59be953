// The calls of Windows that Node lacks. Only Windows installs the part of koffi that makes them.
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";

const SIGNATURES = {
  CreateJobObjectW: "intptr_t CreateJobObjectW(void *security, void *name)",
  SetInformationJobObject: "int SetInformationJobObject(intptr_t job, int kind, void *value, uint32_t size)",
  QueryInformationJobObject:
    "int QueryInformationJobObject(intptr_t job, int kind, void *value, uint32_t size, void *written)",
  AssignProcessToJobObject: "int AssignProcessToJobObject(intptr_t job, intptr_t process)",
  TerminateJobObject: "int TerminateJobObject(intptr_t job, uint32_t code)",
  OpenProcess: "intptr_t OpenProcess(uint32_t access, int inherit, uint32_t pid)",
  GetProcessTimes: "int GetProcessTimes(intptr_t process, void *created, void *exited, void *kernel, void *user)",
  WaitForSingleObject: "uint32_t WaitForSingleObject(intptr_t handle, uint32_t millis)",
  CloseHandle: "int CloseHandle(intptr_t handle)",
};

type Kernel32 = Record<keyof typeof SIGNATURES, (...args: (number | Uint8Array | null)[]) => number>;

interface Koffi {
  load(library: string): { func(signature: string): Kernel32[keyof Kernel32] };
}

let loaded: Kernel32 | undefined;

function load(): Kernel32 {
  const name = `@koromix/koffi-win32-${process.arch}`;
  try {
    const koffi = process.getBuiltinModule("node:module").createRequire(import.meta.filename)(name) as Koffi;
    const library = koffi.load("kernel32.dll");
    return Object.fromEntries(
      Object.entries(SIGNATURES).map(([call, signature]) => [call, library.func(signature)]),
    ) as Kernel32;
  } catch (error) {
    throw new AgentctlError(
      "config.invalid",
      `On Windows agentctl needs ${name} to stop what it starts (${messageOf(error).split("\n")[0]}). Install agentctl again, with its optional dependencies.`,
    );
  }
}

export const kernel32 = (): Kernel32 => (loaded ??= load());

/** Undefined if there is no such process, or it is not ours to open. */
export function withProcess<Result>(pid: number, access: number, use: (handle: number) => Result): Result | undefined {
  const { OpenProcess, CloseHandle } = kernel32();
  const handle = OpenProcess(access, 0, pid);
  if (!handle) return undefined;
  try {
    return use(handle);
  } finally {
    CloseHandle(handle);
  }
}

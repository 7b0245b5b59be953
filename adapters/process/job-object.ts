import { kernel32, withProcess } from "./kernel32.ts";

/** Each is a structure's class, its size on a 64-bit system, and the offset of the one field that we use. */
const LIMITS = { kind: 9, size: 144, flags: 16 };
const ACCOUNTING = { kind: 1, size: 48, active: 40 };
const KILL_ON_CLOSE = 0x2000;
const SET_QUOTA_AND_TERMINATE = 0x101;

/** On Windows, a process and all that it starts. The kernel kills them if we die, so they need no watchdog. */
export class JobObject {
  #handle = kernel32().CreateJobObjectW(null, null);

  constructor() {
    this.#setFlags(KILL_ON_CLOSE);
  }

  /** Call at once after the spawn, before the process has started any other. */
  add(pid: number): boolean {
    const assign = (process: number): number => kernel32().AssignProcessToJobObject(this.#handle, process);
    return Boolean(withProcess(pid, SET_QUOTA_AND_TERMINATE, assign));
  }

  get isEmpty(): boolean {
    const accounting = Buffer.alloc(ACCOUNTING.size);
    kernel32().QueryInformationJobObject(this.#handle, ACCOUNTING.kind, accounting, ACCOUNTING.size, null);
    return accounting.readUInt32LE(ACCOUNTING.active) === 0;
  }

  kill(): void {
    if (this.#handle) kernel32().TerminateJobObject(this.#handle, 1);
  }

  /** Whatever is left in it lives on. Safe to repeat. */
  release(): void {
    if (!this.#handle) return;
    this.#setFlags(0);
    kernel32().CloseHandle(this.#handle);
    this.#handle = 0;
  }

  #setFlags(flags: number): void {
    const limits = Buffer.alloc(LIMITS.size);
    limits.writeUInt32LE(flags, LIMITS.flags);
    kernel32().SetInformationJobObject(this.#handle, LIMITS.kind, limits, LIMITS.size);
  }
}

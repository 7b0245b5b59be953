export { checkAdapter } from "./check-adapter.ts";
export { VirtualClock } from "./clock.ts";
export { script, scriptedAgent } from "./scripted.ts";

import { beforeEach } from "vitest";
import { running } from "./needs.js";

beforeEach(({ skip }) => {
  running.skip = skip;
  return () => void (running.skip = undefined);
});

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { expect } from "vitest";
import { DESCRIPTIONS } from "../../src/core/config/descriptions.ts";
import { validateConfig } from "../../src/core/config/file.ts";
import { writeProject } from "../../src/diagnosis/init/write-project.ts";
import { test } from "../support/in-process.ts";
import { ROOT } from "../support/workspace.js";

const schema = JSON.parse(readFileSync(join(ROOT, "dist/config.schema.json"), "utf8"));
const fits = new Ajv({ strict: false }).compile(schema);

function isGood(config) {
  try {
    return Boolean(validateConfig(config, () => ""));
  } catch {
    return false;
  }
}

test.for([
  [true, {}],
  [true, { $schema: "x", check: "npm test", review: "codex", limits: { timeout: "30m", maxDepth: 2 } }],
  [true, { agents: { Reviewer: { extends: "claude", approve: "reads", credential: { env: "KEY", as: "API_KEY" } } } }],
  [true, { agents: { claude: { mcpServers: { Docs: { url: "https://example.com", timeout: 5 } } } } }],
  [true, { sandbox: { hosts: ["*.Example.com", "localhost:5432"], env: ["APP_*"] }, notify: ["say", "done"] }],
  [true, { rules: [{ kind: "execute", match: "npm test", action: "allow" }] }],
  [false, { chek: "npm test" }],
  [false, { approve: "always" }],
  [false, { limits: { maxDepth: 0 } }],
  [false, { agents: { "two words": { command: "x" } } }],
  [false, { sandbox: { hosts: ["https://example.com"] } }],
  [false, { rules: [{ kind: "execute" }] }],
])("the schema and agentctl agree on %j: %j", ([good, config]) => {
  expect([fits(config), isGood(config)]).toEqual([good, good]);
});

test("every key is described, down to those of an agent", () => {
  const { agents, limits, sandbox, worktree, modelPrices } = schema.properties;
  const groups = [schema, limits, sandbox, worktree, agents.additionalProperties, modelPrices.additionalProperties];
  const keys = groups.flatMap(({ properties }) => Object.entries(properties));
  expect(keys.filter(([, { description }]) => !description)).toEqual([]);
  expect(keys).toHaveLength(Object.keys(DESCRIPTIONS).length);
});

test("a new file names the schema of the project's own installation by a relative path", ({ w }) => {
  w.write("node_modules/agentctl/dist/config.schema.json", "{}");
  w.write("app/a");
  const { file } = writeProject(join(w.home, "config.json"), w.path("app"), { check: "true", hosts: [], env: [] });
  expect(JSON.parse(readFileSync(file, "utf8")).$schema).toBe("../node_modules/agentctl/dist/config.schema.json");
});

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliDecompressSync } from "node:zlib";
import { onTestFinished } from "vitest";
import { freePort } from "../../support/free-port.js";
import { withRealAgents, writeHome } from "../setup.ts";
import { MODULES, PLATFORM } from "./setup.ts";

/** Its launcher would unpack it into each test's home. */
function unpackedGrok() {
  const program = join(MODULES, `@xai-official/grok-${PLATFORM}/bin/grok`);
  if (!existsSync(program)) {
    writeFileSync(`${program}.part`, brotliDecompressSync(readFileSync(`${program}.br`)), { mode: 0o755 });
    renameSync(`${program}.part`, program);
  }
  return program;
}

/** Each points its agent at the fake model, with the models `m` and `other` where it can have two. */
const SIGN_INS = {
  droid(w, url) {
    const customModels = ["m", "other"].map((model) => ({
      model,
      id: `custom:${model}`,
      baseUrl: `${url}/v1`,
      apiKey: "dummy",
      provider: "generic-chat-completion-api",
    }));
    writeHome(w, ".factory/settings.json", { customModels, sessionDefaultSettings: { model: "custom:m" } });
    w.env.FACTORY_API_KEY = "dummy";
  },
  goose(w, url) {
    writeHome(w, ".config/goose/config.yaml", "GOOSE_PROVIDER: openai\nGOOSE_MODEL: m\nGOOSE_MODE: auto\n");
    Object.assign(w.env, { OPENAI_HOST: url, OPENAI_API_KEY: "dummy", GOOSE_DISABLE_KEYRING: "1" });
  },
  grok(w, url) {
    const models = ["m", "other"].map((id) => `[model.${id}]\nmodel = "${id}"\nbase_url = "${url}/v1"\n`);
    writeHome(w, ".grok/config.toml", `[models]\ndefault = "m"\n${models.join("")}`);
    Object.assign(w.env, { XAI_API_KEY: "dummy", GROK_DISABLE_AUTOUPDATER: "1" });
  },
  kimi(w, url) {
    const provider = `[providers.fake]\ntype = "openai"\nbase_url = "${url}/v1"\napi_key = "dummy"\n`;
    const models = ["m", "other"].map(
      (id) => `[models.${id}]\nprovider = "fake"\nmodel = "${id}"\nmax_context_size = 200000\n`,
    );
    writeHome(w, ".kimi-code/config.toml", `default_model = "m"\n${provider}${models.join("")}`);
    Object.assign(w.env, { KIMI_DISABLE_TELEMETRY: "1", KIMI_CODE_NO_AUTO_UPDATE: "1" });
  },
  pi(w, url) {
    writeHome(w, ".pi/agent/models.json", { providers: { fake: providerAt(url) } });
    w.env.PI_OFFLINE = "1";
  },
};

function providerAt(url) {
  const models = ["m", "other"].map((id) => ({ id, name: id }));
  return { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: "dummy", models };
}

/** Puts one of droid, goose, grok, kimi, openclaw and pi on the PATH. */
export async function withSignedOut(w, agent, scripts = {}) {
  const model = await withRealAgents(w, scripts);
  for (const name of agent === "pi" ? ["pi", "pi-acp"] : [agent])
    symlinkSync(name === "grok" ? unpackedGrok() : join(MODULES, ".bin", name), join(w.folder, "bin", name));
  Object.assign(w.env, { PATH: `${join(w.folder, "bin")}:${w.env.PATH}`, npm_config_offline: "true" });
  // Pi would take this key, and go to its vendor.
  delete w.env.ANTHROPIC_API_KEY;
  w.configure({ limits: { stopGrace: "2s" } });
  return model;
}

export async function withSignedIn(w, agent, scripts) {
  const model = await withSignedOut(w, agent, scripts);
  SIGN_INS[agent](w, model.url);
  return model;
}

/** OpenClaw, and a gateway of its own on loopback. */
export async function withGateway(w, scripts) {
  const model = await withSignedOut(w, "openclaw", scripts);
  writeHome(w, ".openclaw/openclaw.json", {
    gateway: { mode: "local", bind: "loopback", port: await freePort(), auth: { mode: "token", token: "dummy" } },
    discovery: { mdns: { mode: "off" } },
    logging: { file: join(w.folder, "gateway.log") },
    plugins: { enabled: false },
    models: { providers: { fake: providerAt(model.url) } },
    agents: { defaults: { model: { primary: "fake/m" } } },
  });
  const gateway = spawn("openclaw", ["gateway", "run"], { cwd: w.folder, env: w.env, detached: true });
  const closed = once(gateway, "exit");
  const stop = async () => {
    if (gateway.exitCode === null && gateway.signalCode === null) process.kill(-Number(gateway.pid), "SIGKILL");
    await closed;
  };
  onTestFinished(stop);
  let output = "";
  await new Promise((resolve, reject) => {
    for (const stream of [gateway.stdout, gateway.stderr])
      stream.on("data", (data) => /\[gateway\] ready/.test((output += data)) && resolve());
    void closed.then(() => reject(new Error(`The gateway exited:\n${output}`)));
  });
  return { ...model, stop };
}

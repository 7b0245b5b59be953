import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A wire to this port that a test can cut. Its `mode` is `open`, `down`, or `deaf`, which drops the answers. */
export async function wireTo(port) {
  const sockets = new Set();
  const wire = { mode: "open", cut: () => sockets.forEach((socket) => socket.destroy()) };
  const server = createServer((near) => {
    if (wire.mode === "down") return void near.destroy();
    const far = connect(port, "127.0.0.1");
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
    near.on("close", () => far.destroy()).pipe(far);
    far.on("close", () => near.end());
    if (wire.mode === "deaf") far.once("data", () => near.destroy());
    else far.pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(wire, {
    address: `127.0.0.1:${server.address().port}`,
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => (wire.cut(), server.close()),
  });
}

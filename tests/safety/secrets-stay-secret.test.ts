// Rule 6: a secret stays secret in whatever is derived from it.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { volumesOf } from "../../simulator/storage";
import { listFiles } from "../../tools/support/files";
import { container } from "../containers/support";
import { leaks } from "../faults/leaks";
import { interrupt } from "../support/interruptions";
import { declare, secret } from "../support/stack";
import { clone, guestOf, makeTemplate, vm } from "../support/vms";
import { card, deleteByHand, tryUp, useWorld, world } from "./support";

useWorld();
beforeEach(() => makeTemplate(world.sim));

const ADDRESS = "192.0.2.77";
const ipConfig = { net0: { ipv4: `${ADDRESS}/24` } };
const webhook = (inputs) => declare("notifications:Webhook", { url: "https://chat.example.com/hook", ...inputs });

test.each([
  ["the keys of a secret map", webhook({ headers: secret({ "X-Canary-Key": "1" }) }), "X-Canary-Key"],
  [
    "the keys of secret host entries",
    declare("node:Hosts", { node: "pve1", entries: secret({ [ADDRESS]: ["nas"] }) }),
    ADDRESS,
  ],
  ["the address in a secret cloudInit", clone({ cloudInit: secret({ ipConfig }) }), ADDRESS],
  ["a secret address", clone({ cloudInit: { ipConfig: { net0: { ipv4: secret(`${ADDRESS}/24`) } } } }), ADDRESS],
  [
    "a secret address that the agent reports",
    clone({ cloudInit: secret({ ipConfig }), waitFor: { ipv4: true } }),
    ADDRESS,
  ],
  ["the address in a container's secret cards", container({ networks: secret(card(ipConfig.net0)) }), ADDRESS],
  ["a secret name", clone({ name: secret("canary-name") }), "canary-name"],
])("plain state and messages never hold %s", async (_, object, canary) => {
  const { stack } = world;
  const seen = [];
  for (const command of [() => stack.preview({ object }), () => stack.apply({ object }), () => stack.refresh()]) {
    const { warnings, statuses } = await command();
    seen.push(...warnings, ...statuses, stack.plainState());
  }
  expect(leaks(seen.join("\n"), [canary])).toEqual([]);
});

test.each([["Authorization"], ["authorization"], ["Proxy-Authorization"], ["X-Api-Key"], ["Cookie"]])(
  "an imported webhook's %s header is secret",
  async (name) => {
    const { sim, stack } = world;
    await sim.api.post("/cluster/notifications/endpoints/webhook", {
      name: "chat",
      method: "post",
      url: "https://chat.example.com/hook",
      header: [`name=${name},value=${Buffer.from("Bearer canary").toString("base64")}`],
    });
    await stack.import("notifications:Webhook", "chat", "chat");
    expect(leaks(stack.plainState(), ["Bearer canary"])).toEqual([]);
  },
);

describe("after a kill during a create", () => {
  const web = clone({
    name: secret("canary-name"),
    cloudInit: { userData: secret("#cloud-config\nruncmd: [canary-data]\n") },
  });
  const killedAt = async (at: RegExp) =>
    expect(await interrupt(world.stack, { how: "kill", at }, () => world.stack.apply({ web }))).toBe(true);
  const images = () =>
    volumesOf(world.sim.cluster)
      .all()
      .filter(({ data }) => data.bytes?.includes("canary-data"))
      .map(({ volid }) => volid);

  test("what is noted on this machine holds no secret, and only its user can read it", async () => {
    await killedAt(/status\/start/);
    const files = listFiles(world.machine.folder).map((name) => join(world.machine.folder, name));
    expect(files).not.toEqual([]);
    expect(leaks(files.map((file) => file + readFileSync(file)).join(), ["canary-name", "canary-data"])).toEqual([]);
    expect(files.filter((file) => statSync(file).mode & 0o077)).toEqual([]);
  });

  test.each([
    ["at the upload", /upload$/, false],
    ["at the start", /status\/start/, false],
    ["on another machine", /status\/start/, true],
  ])("%s, no image with the user data outlives the stack", async (_, at, elsewhere) => {
    const { sim, stack, machine } = world;
    await killedAt(at);
    if (elsewhere) machine.swap();
    const { error: advice } = await tryUp({ web });
    await deleteByHand();
    for (const volid of images().filter((image) => advice.includes(image)))
      await sim.api.delete(`/nodes/pve1/storage/local/content/${encodeURIComponent(volid)}`);
    await stack.apply({ web: clone({ ...web.inputs, vmId: elsewhere ? 100 : 101 }) });
    await stack.destroy();
    expect([images(), guestOf(sim)]).toEqual([[], undefined]);
  });
});

test("a guest's secret name is not in the state of what is attached to it", async () => {
  await world.stack.up({
    web: vm({ vmId: 100, node: "pve1", name: secret("hidden-name") }),
    options: declare("firewall:Options", { vmId: 100, enabled: true }, { dependsOn: ["web"] }),
  });
  expect(world.stack.plainState()).not.toContain("hidden-name");
});

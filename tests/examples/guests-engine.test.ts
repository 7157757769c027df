import { readFileSync } from "node:fs";
import { wallClock } from "../../simulator/core/clock";
import { scriptCommands } from "../../simulator/inside";
import { serveSsh } from "../../simulator/ssh";
import { volumesOf } from "../../simulator/storage";
import { inRoot } from "../../tools/paths";
import { watchDowntime } from "../images/support";
import { osOf, scriptsIn } from "../inside/support";
import { digest, packed, qcow2Image, useWeb, volumeIds } from "../storage/web";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { SSH_KEY, configOf, dataIn, guestOf, makeTemplate, volumeIn } from "../support/vms";

// The provider waits for guests in real time here, during which a skipping clock would stand still.
const sim = useSimulator({ nodes: 3, clock: wallClock, profile: { scale: 0.01 } });
const web = useWeb();

/** Pulumi's runner then checks the example's types, as it does for a user. */
const TYPE_CHECKED = { env: { PULUMI_NODEJS_TRANSPILE_ONLY: "false" } };

const idsOf = (stack, type) =>
  Object.fromEntries(
    stack
      .resources()
      .filter((resource) => resource.type === `proxmox:index:${type}`)
      .map(({ urn, id }) => [urn.split("::").at(-1), Number(id)]),
  );

test("examples/kubernetes bakes its image, gives a kubeconfig, and rolls its nodes onto the next image", async () => {
  const before = volumeIds(sim());
  scriptCommands(sim().cluster, ...JSON.parse(readFileSync(inRoot("examples/guests/commands.json"), "utf8")));
  const [imageUrl, nextUrl] = ["one", "two"].map((release) => {
    web.serve(`${release}/SHA256SUMS`, `${digest(qcow2Image(release))} *ubuntu.img\n`);
    return web.serve(`${release}/ubuntu.img`, qcow2Image(release));
  });
  const stack = await engineStack({
    connection: sim(),
    example: "kubernetes",
    config: { imageUrl, sshKey: SSH_KEY, subnet: "192.0.2", storage: "data" },
    secretConfig: { clusterToken: "join-hunter2" },
  });
  const first = await stack.up(TYPE_CHECKED);
  expect(first.warnings).toEqual([]);
  const { "k8s-template": template, ...ids } = idsOf(stack, "VirtualMachine");
  const nodes = Object.values<number>(ids);
  const each = (look) => nodes.map((vmid) => look(vmid));
  expect(new Set(each((vmid) => guestOf(sim(), vmid).node)).size).toBe(3);
  expect(stack.plainOutputs().addresses).toEqual(["192.0.2.20", "192.0.2.21", "192.0.2.22"]);
  const data = each((vmid) => dataIn(sim(), "scsi1", vmid));

  const downtime = watchDowntime(sim(), Object.keys(ids));
  const next = await stack.up({ args: ["--config", `imageUrl=${nextUrl}`] });
  expect(each((vmid) => dataIn(sim(), "scsi0", vmid))).toEqual(Array(3).fill(digest(qcow2Image("two"))));
  expect([each((vmid) => dataIn(sim(), "scsi1", vmid)), downtime.most, guestOf(sim(), template)]).toEqual([
    data,
    1,
    undefined,
  ]);
  for (const vmid of nodes) {
    expect(osOf(sim(), vmid).disk.text("/etc/rancher/k3s/config.yaml")).toContain("join-hunter2");
    expect(scriptsIn(sim(), vmid).join("\n")).toMatch(/--now k3s[^]*kubectl drain[^]*--now k3s[^]*kubectl uncordon/);
  }
  const { output } = await stack.pulumi(["stack", "output", "kubeconfig", "--show-secrets"]);
  expect(output).toContain("server: https://192.0.2.20:6443");
  expect(first.output + next.output + stack.stateText()).not.toMatch(/hunter2|kind: Config/);
  await stack.expectEmptyPreview({ refresh: true });

  await stack.destroy();
  expect(volumeIds(sim())).toEqual(before);
});

test("examples/talos hands each node its machine configuration unchanged", async () => {
  const machineConfig = (type) => `version: v1alpha1\nmachine:\n  type: ${type} # as written`;
  const stack = await engineStack({
    connection: sim(),
    example: "talos",
    config: { imageUrl: web.serve("nocloud-amd64.raw.xz", packed("xz")), subnet: "192.0.2", storage: "data" },
    secretConfig: { controlPlane: machineConfig("controlplane"), worker: machineConfig("worker") },
  });
  expect((await stack.up({ ...TYPE_CHECKED, args: ["--skip-preview"] })).warnings).toEqual([]);
  const { bytes } = volumesOf(sim().cluster).get(
    "pve1",
    volumeIn(sim(), "ide2", idsOf(stack, "VirtualMachine")["talos-control"]),
  ).data;
  expect(String(bytes)).toContain(`\0${machineConfig("controlplane")}\0`);
  expect(stack.plainOutputs().addresses).toEqual(["192.0.2.30", "192.0.2.31", "192.0.2.32"]);
});

test("examples/homelab fills an empty host with containers, and grows a mount point under a running one", async () => {
  const before = volumeIds(sim());
  const stack = await engineStack({
    connection: sim(),
    example: "homelab",
    env: (await serveSsh(sim().cluster)).environment,
    config: { sshKey: SSH_KEY, storage: "data" },
  });
  expect((await stack.up(TYPE_CHECKED)).warnings).toEqual([]);
  expect(new Set(Object.values(stack.plainOutputs().addresses)).size).toBe(3);
  const { media, proxy } = idsOf(stack, "Container");
  expect(osOf(sim(), proxy).disk.text("/etc/caddy/Caddyfile")).toContain(
    `${stack.plainOutputs().addresses.media}:8200`,
  );
  const { pid } = guestOf(sim(), media).process;

  const { steps } = await stack.up({ args: ["--refresh", "--config", "mediaSize=200G"] });
  expect(steps).toMatchObject([{ op: "update", name: "media", paths: ["mountPoints.mp0.size"] }]);
  expect([configOf(sim(), media).mp0, guestOf(sim(), media).process.pid]).toEqual([
    expect.stringContaining("size=200G"),
    pid,
  ]);

  await stack.destroy();
  expect(volumeIds(sim())).toEqual(before);
});

test("examples/data-disk keeps its data through a rebuild and a destroy of the VM", async () => {
  await makeTemplate(sim(), { name: "ubuntu-2404" });
  await makeTemplate(sim(), { name: "ubuntu-2604" }, { vmid: 9001 });
  const before = volumeIds(sim());
  const stack = await engineStack({ connection: sim(), example: "data-disk", config: { storage: "data" } });
  await stack.up(TYPE_CHECKED);
  const dataOfVm = (slot) => dataIn(sim(), slot, idsOf(stack, "VirtualMachine").postgres);
  const [data, { volumeId }] = [dataOfVm("virtio1"), stack.plainOutputs()];

  await stack.up({ args: ["--config", "template=ubuntu-2604"] });
  expect([dataOfVm("scsi0"), dataOfVm("virtio1")]).toEqual([dataIn(sim(), "scsi0", 9001), data]);
  await stack.expectEmptyPreview({ refresh: true });

  await stack.destroy({ args: ["--exclude-protected"] });
  expect(volumeIds(sim())).toEqual([...before, `pve1/${volumeId}`].sort());
  expect(volumesOf(sim().cluster).get("pve1", volumeId).data.id).toBe(data);
});

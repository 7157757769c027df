import { wallClock } from "../../simulator/core/clock";
import { volumesOf } from "../../simulator/storage";
import { digest, qcow2Image, useWeb, volumeIds } from "../storage/web";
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

test("examples/kubernetes turns a cloud image into three nodes, each with its own data, and keeps the token secret", async () => {
  const before = volumeIds(sim());
  const imageUrl = web.serve("noble.img", qcow2Image());
  const stack = await engineStack({
    connection: sim(),
    example: "kubernetes",
    config: { imageUrl, sshKey: SSH_KEY, subnet: "192.0.2", storage: "data" },
    secretConfig: { clusterToken: "join-hunter2" },
  });
  const planned = await stack.preview(TYPE_CHECKED);
  expect(planned.steps).toHaveLength(5);
  const { output, warnings } = await stack.up();
  expect([...planned.warnings, ...warnings]).toEqual([]);

  const ids = idsOf(stack, "VirtualMachine");
  const names = ["k8s-control", "k8s-worker-1", "k8s-worker-2"];
  for (const [index, name] of names.entries()) {
    const { node } = guestOf(sim(), ids[name]);
    const image = volumesOf(sim().cluster)
      .get(node, volumeIn(sim(), "ide2", ids[name]))
      .data.bytes.toString();
    const role = index === 0 ? "server" : "agent";
    for (const text of [`hostname: ${name}`, `192.0.2.2${index}/24`, SSH_KEY, "join-hunter2", `-s - ${role}`])
      expect(image).toContain(text);
    expect(dataIn(sim(), "scsi0", ids[name])).toBe(digest(qcow2Image()));
  }
  expect(new Set(names.map((name) => guestOf(sim(), ids[name]).node)).size).toBe(3);
  expect(stack.plainOutputs().addresses).toEqual(["192.0.2.20", "192.0.2.21", "192.0.2.22"]);
  expect(planned.output + output + stack.stateText()).not.toContain("hunter2");
  await stack.expectEmptyPreview({ refresh: true });

  await stack.destroy();
  expect(volumeIds(sim())).toEqual(before);
});

test("examples/homelab fills an empty host with containers, and grows a mount point under a running one", async () => {
  const before = volumeIds(sim());
  const stack = await engineStack({
    connection: sim(),
    example: "homelab",
    config: { sshKey: SSH_KEY, storage: "data" },
  });
  expect((await stack.up(TYPE_CHECKED)).warnings).toEqual([]);
  expect(new Set(Object.values(stack.plainOutputs().addresses)).size).toBe(3);
  const { media } = idsOf(stack, "Container");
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

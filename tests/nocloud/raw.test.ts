import { parse } from "yaml";
import { buildSeed } from "../../provider/resources/vm/nocloud/seed";
import { volumesOf } from "../../simulator/storage";
import { useStack } from "../support/stack";
import { configOf, vm } from "../support/vms";
import { bare } from "./guest-settings";

const use = useStack();

test.each([
  ["Ignition", '{"ignition":{"version":"3.4.0"}}'],
  ["Ignition with sorted keys", '\uFEFF{\r\n  "$schema": "",\r\n  "ignition": { "version": "3.4.0" }\r\n}'],
  [
    "Talos",
    "# generated\nversion: v1alpha1 # schema\nmachine:\n  type: worker\n---\napiVersion: v1alpha1\nkind: Hostname\n",
  ],
  ["PowerShell", "#ps1_sysnative\r\nWrite-Host 'a: b: é'\r\n"],
  ["a batch file", "rem cmd\r\necho a: b: c\r\n"],
  ["EC2's tags", "<powershell>\n$a: 1: 2\n</powershell>"],
])("user data for %s reaches the image byte for byte, beside the name and the addresses", async (_, userData) => {
  const { sim, stack } = use();
  const cloudInit = { userData, ipConfig: { net0: { ipv4: "192.0.2.7/24" } } };
  const disks = { scsi0: { storage: "data", size: "1G" } };
  await stack.up({ edge: vm({ disks, networks: { net0: { bridge: "vmbr0" } }, cloudInit, started: false }) });
  const { bytes } = volumesOf(sim.cluster)
    .all()
    .find(({ volid }) => volid.includes("pulumi-cloudinit")).data;
  const start = bytes.indexOf(`${userData}\0`);
  expect(start % 2048).toBe(0);
  expect(String(bytes)).toMatch(/local-hostname: "?edge/);
  expect(String(bytes)).toContain("192.0.2.7/24");
});

test("userDataFormat settles what the content does not", async () => {
  const userData = async (data) => (await buildSeed(data, bare)).files["user-data"];
  expect(await userData({ userData: "a: b: c", userDataFormat: "raw" })).toBe("a: b: c");
  expect(parse(await userData({ userData: '{"ignition":1}', userDataFormat: "cloudConfig" }))).toHaveProperty(
    "hostname",
  );
  expect(await userData({ userData: "#cloud-config\nversion: v1alpha1\nmachine: 1\n" })).toContain("hostname");
});

test("a VM without a disk gets its image too", async () => {
  const { sim, stack } = use();
  await stack.up({ edge: vm({ vmId: 100, cloudInit: { userData: '{"ignition":{"version":"3.4.0"}}' } }) });
  expect(configOf(sim).ide2).toContain("iso/pulumi-cloudinit-100");
});

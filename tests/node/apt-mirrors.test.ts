import { repositoriesOf } from "../../simulator/node";
import { declare, useStack } from "../support/stack";

const given = useStack();
const program = (handle: string, enabled: boolean) => ({
  repository: declare("node:AptRepository", { node: "pve1", handle, enabled }),
});

function addEntry(uri: string, component: string, more = {}) {
  const entry = { path: "/etc/apt/sources.list.d/mirror.sources", suite: "trixie", enabled: true, uri, component };
  repositoriesOf(given().sim.cluster, "pve1").push(Object.assign(entry, { signedByProxmox: true }, more));
  return entry;
}

test.each([
  ["no-subscription", "https://mirror.example.com/proxmox/debian/pve", "pve-no-subscription"],
  ["ceph-squid-no-subscription", "https://mirror.example.com/proxmox/ceph-squid/", "no-subscription"],
  ["ceph-squid-no-subscription", "file:///srv/offline/2026-01", "no-subscription"],
])("%s on the mirror %s is turned off, and on again by a delete", async (handle, uri, component) => {
  const { stack } = given();
  const mirror = addEntry(uri, component);
  await stack.up(program(handle, false));
  expect(mirror.enabled).toBe(false);
  await stack.destroy();
  expect(mirror.enabled).toBe(true);
});

test("a delete turns on the entry that was on, although APT has since dropped its index", async () => {
  const { stack } = given();
  const origin = addEntry("http://download.proxmox.com/debian/pve", "pve-no-subscription", { enabled: false });
  const mirror = addEntry("https://mirror.example.com/pve", "pve-no-subscription");
  await stack.up(program("no-subscription", false));
  Object.assign(mirror, { signedByProxmox: false });
  await stack.destroy();
  expect([origin.enabled, mirror.enabled]).toEqual([false, true]);
});

test("another Ceph release, and a stranger's component of the same name, are left alone", async () => {
  const others = [
    addEntry("http://download.proxmox.com/debian/ceph-tentacle", "enterprise"),
    addEntry("https://apt.example.com/debian", "enterprise", { signedByProxmox: false }),
  ];
  await given().stack.up(program("ceph-squid-enterprise", false));
  expect(others.map(({ enabled }) => enabled)).toEqual([true, true]);
});

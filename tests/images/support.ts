import { allGuests } from "../../simulator/guests/store";
import { guestOs } from "../../simulator/qemu";
import { makeTemplate, vm } from "../support/vms";

/** Templates 9000 and 9001, each with its name in /release, and 9002, whose agent never answers. */
export async function makeReleases(simulator, config = {}, node = "pve1") {
  const releases = [{ memory: 1024, vga: "serial0", serial0: "socket" }, { memory: 2048 }, { memory: 3072 }];
  for (const [index, own] of releases.entries()) {
    const vmid = 9000 + index;
    await makeTemplate(simulator, { name: `v${index + 1}`, ide2: "data:cloudinit", ...own, ...config }, { vmid, node });
    guestOs(simulator.cluster, vmid).disk.write("/release", `v${index + 1}`);
  }
  guestOs(simulator.cluster, 9002).scriptDisk({ agentInstalled: false });
}

export const follower = (source: string, inputs = {}, options = {}) =>
  vm(
    {
      vmId: 100,
      clone: { name: source, linked: true },
      onSourceChange: "rebuild",
      waitFor: { agent: true, timeout: "1m" },
      ...inputs,
    },
    options,
  );

export const releaseOf = ({ cluster }, vmid = 100) => guestOs(cluster, Number(vmid)).disk.text("/release");
export const guestIds = ({ cluster }) => allGuests(cluster).map(({ vmid }) => vmid);

/** Follows how many of the named guests are down or missing at once, as seen at each request. */
export function watchDowntime({ cluster, faults }, names: string[]) {
  const seen = { most: 0 };
  const isUp = (name) =>
    allGuests(cluster).some(({ config, process }) => (config.name ?? config.hostname) === name && process);
  const see = () => void (seen.most = Math.max(seen.most, names.filter((name) => !isUp(name)).length));
  faults.inject({ kind: "500", match: () => Boolean(see()) });
  return seen;
}

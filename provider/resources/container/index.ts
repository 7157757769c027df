import { guestLookups } from "../guest/lookups";
import { guestResource } from "../guest/resource";
import { birth, cloned, startingValues } from "./birth";
import { configure, unlistForeignVolumes } from "./configure";
import { type ContainerFields, containerFields } from "./fields";
import { readIdMaps } from "./id-maps";
import { volumesIn } from "./mount-fields";
import { cardsIn, reportedInterfaces } from "./networks";
import { readHotplugLimits, restartsFor, stopsFor, wantsRestart } from "./restarts";
import { review, validate } from "./review";
import { shrinkings } from "./review-mounts";

export const container = guestResource<ContainerFields>({
  token: "index:Container",
  description:
    "An LXC container, made from a template archive, a clone or a backup. What the program does not declare is left as it is.",
  example: `const dns = new proxmox.Container("dns", {
  osTemplate: "local:vztmpl/debian-13-standard_13.1-2_amd64.tar.zst",
  rootfs: { storage: "local-lvm", size: "8G" },
  memory: { size: "1G" },
  networks: { net0: { bridge: "vmbr0", ipv4: "dhcp" } },
  waitFor: { ipv4: true },
});

export const address = dns.ipv4Address;`,
  fields: containerFields,
  api: "lxc",
  noun: "container",
  nameKey: "hostname",
  startingValues,
  clonesOneAtATime: true,

  readMore: async (pve, path) => ({ ...(await readIdMaps(pve, path)), ...(await readHotplugLimits(pve)) }),
  identifiers: (config) => cardsIn(config).flatMap(({ mac }) => mac?.toLowerCase() ?? []),
  volumes: volumesIn,
  cloned,
  cards: cardsIn,
  interfaces: reportedInterfaces,

  validate,
  differences: ({ inputs }, { live }, oldInputs) => shrinkings(inputs, oldInputs, live),
  holdsUniqueThings: ({ inputs: { networks = {}, mountPoints = {}, devices = {} }, isUnknown }) =>
    isUnknown("networks") ||
    isUnknown("mountPoints") ||
    Object.values(networks).some(
      ({ macAddress, ipv4, ipv6 }) => macAddress !== undefined || `${ipv4} ${ipv6}`.includes("/"),
    ) ||
    Object.values(mountPoints).some(({ volume }) => volume !== undefined) ||
    Object.keys(devices).length > 0,
  review,
  restartsFor,
  wantsRestart,
  stopsFor,

  birth,
  configure,
  tidy: unlistForeignVolumes,
  prepareMigration: (_guest, storageMap) => Promise.resolve({ "target-storage": storageMap }),
});

export const containerLookups = () => guestLookups(container, "lxc");

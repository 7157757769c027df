/* Containers: their fields, and what the guest engine needs to know of them. */
import * as guest from "../guest";
import { unlistForeignVolumes, writeOptions } from "./configure";
import { createParams, origin } from "./create";
import { type ContainerFields, containerFields } from "./fields";
import { readIdMaps } from "./id-maps";
import { mobility, releaseMounts } from "./migration";
import { volumesIn } from "./mount-fields";
import { cardsIn, reportedInterfaces } from "./networks";
import { downtime, readHotplugLimits } from "./restarts";
import { review, validate } from "./review";

const configure = guest.configure(writeOptions);

export const container = guest.guestResource<ContainerFields>({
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
  steps: [
    guest.waitForBackup,
    guest.recordIntent,
    guest.stop,
    releaseMounts,
    unlistForeignVolumes,
    guest.migrate,
    guest.moveDisksHome,
    guest.joinPool,
    configure,
    guest.restart,
    configure,
    unlistForeignVolumes,
    guest.makeTemplate,
    guest.start,
    guest.wait(),
    guest.eraseDisks,
  ],

  mobility,
  volumes: volumesIn,
  cards: cardsIn,
  origin,
  downtime,
  validate,

  readMore: async (pve, config) => ({ ...(await readIdMaps(pve, config)), ...(await readHotplugLimits(pve)) }),
  interfaces: reportedInterfaces,
  review,
  createParams,
});

export const containerLookups = () => guest.guestLookups(container, "lxc");

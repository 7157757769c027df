/* Containers: their fields, and what the guest engine needs to know of them. */
import * as guest from "../guest";
import { unlistForeignVolumes, writeOptions } from "./configure";
import { createParams, origin } from "./create";
import { type ContainerFields, containerFields } from "./fields";
import { readLxcLines } from "./lxc-lines";
import { mobility, releaseMounts } from "./migration";
import { volumesIn } from "./mount-fields";
import { cardsIn, reportedInterfaces } from "./networks";
import { rawConfigOverlay, recordRawLines } from "./raw-config";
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
    guest.recordSource,
    guest.stop,
    releaseMounts,
    unlistForeignVolumes,
    guest.migrate,
    guest.moveDisksHome,
    guest.joinPool,
    configure,
    guest.restart,
    configure,
    recordRawLines,
    unlistForeignVolumes,
    guest.requireFirewall,
    guest.bake(),
    guest.makeTemplate,
    guest.start,
    guest.wait(),
    guest.provision,
    guest.afterStart,
    guest.eraseDisks,
  ],

  mobility,
  volumes: volumesIn,
  cards: cardsIn,
  origin,
  downtime,
  validate,
  overlays: (_, inputs, oldInputs, ledger) => rawConfigOverlay(inputs, oldInputs, ledger),

  readMore: async (pve, config) => ({ ...(await readLxcLines(pve, config)), ...(await readHotplugLimits(pve)) }),
  interfaces: reportedInterfaces,
  review,
  createParams,
});

export const containerLookups = () => guest.guestLookups(container, "lxc");

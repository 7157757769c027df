/**
 * What each node keeps for itself: settings, certificates, its subscription, and pools and file systems on its disks.
 * Each is a plain `resource`, and may use fields/, lifecycle/, pve/ and what the modules share.
 */
import type { ResourceKind } from "../../lifecycle";
import { acmeCertificate } from "./acme-certificate";
import { aptRepository } from "./apt-repository";
import { certificate } from "./certificate";
import { directory } from "./directory";
import { dns } from "./dns";
import { hosts } from "./hosts";
import { lvm, lvmThin } from "./lvm";
import { options } from "./options";
import { subscription } from "./subscription";
import { time } from "./time";
import { zpool } from "./zpool";

export const resources: ResourceKind[] = [
  options,
  dns,
  hosts,
  time,
  certificate,
  acmeCertificate,
  aptRepository,
  subscription,
  zpool,
  lvm,
  lvmThin,
  directory,
];

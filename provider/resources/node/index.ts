import type { ResourceKind } from "../../lifecycle";
import { acmeCertificate } from "./acme-certificate";
import { aptRepository } from "./apt-repository";
import { certificate } from "./certificate";
import { dns } from "./dns";
import { hosts } from "./hosts";
import { options } from "./options";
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
  zpool,
];

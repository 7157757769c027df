import type { ResourceKind } from "../../lifecycle";
import { bgpController, evpnController } from "./controllers";
import { fabric, fabricNode } from "./fabrics";
import { dns, ipam } from "./services";
import { subnet } from "./subnet";
import { vnet } from "./vnet";
import { evpnZone, qinqZone, simpleZone, vlanZone, vxlanZone } from "./zones";

export const resources: ResourceKind[] = [
  simpleZone,
  vlanZone,
  qinqZone,
  vxlanZone,
  evpnZone,
  vnet,
  subnet,
  evpnController,
  bgpController,
  fabric,
  fabricNode,
  ipam,
  dns,
];

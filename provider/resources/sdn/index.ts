/**
 * The networks that span the cluster. Writes are staged, and applied in batches under PVE's lock.
 * It shares batching and the judging of a reload with ../network.
 */
import type { ResourceKind } from "../../lifecycle";
import { address } from "./address";
import { bgpController, evpnController, isisController } from "./controllers";
import { fabric } from "./fabric";
import { fabricNode } from "./fabric-node";
import { fabricPeer } from "./fabric-peer";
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
  address,
  evpnController,
  bgpController,
  isisController,
  fabric,
  fabricNode,
  fabricPeer,
  ipam,
  dns,
];

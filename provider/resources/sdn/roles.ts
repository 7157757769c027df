/** What each kind of SDN object has to do with a fault of an apply. */
import type { Config } from "../../fields";
import type { Role } from "../network/blame";
import { type Fault, snatFamilyIn } from "../network/faults";
import { words } from "../network/node-file";

/** Undefined where the kind has no say of its own. */
export type RoleRule = (fault: Fault, config: Config) => Role | undefined;

/** The role of any object. `names` are those after which its links are called: `web`, or `vxlan_web`. */
export function generalRole(fault: Fault, names: readonly (string | undefined)[]): Role {
  if (fault.kind === "dnsmasq") return "victim";
  if (fault.kind !== "links") return "bystander";
  const isNamed = fault.named.some((word) => names.includes(word.replace(/^[a-z]+_/, "")));
  return isNamed || !fault.isLocated ? "suspect" : "bystander";
}

/** PVE could not build the vnet on its zone's bridge, peers or fabric. */
const isUnderlayFault = (reason: string): boolean =>
  !snatFamilyIn(reason) && /bridge|route get|fabric|^PVE reports "missing/i.test(reason);

function roleInMissingVnet(reason: string, inUnderlayFault: Role): Role {
  if (snatFamilyIn(reason)) return "bystander";
  return isUnderlayFault(reason) ? inUnderlayFault : "suspect";
}

export const zoneRole: RoleRule = (fault, { zone, nodes, dhcp, controller }) => {
  if (fault.kind === "dnsmasq" && dhcp) return "cause";
  if (fault.kind === "frr" && controller && (!nodes || words(nodes).includes(fault.node))) return "cause";
  return fault.kind === "vnet" && fault.zone === zone ? roleInMissingVnet(fault.reason, "cause") : undefined;
};

export const vnetRole: RoleRule = (fault, { vnet }) =>
  fault.kind === "vnet" && fault.vnet === vnet ? roleInMissingVnet(fault.reason, "cause") : undefined;

export const subnetRole: RoleRule = (fault, { vnet, snat, gateway = "" }) => {
  if (fault.kind !== "vnet" || fault.vnet !== vnet) return undefined;
  // PVE takes the family from the gateway.
  if (Number(snat) && snatFamilyIn(fault.reason) === (gateway.includes(":") ? 6 : 4)) return "cause";
  return roleInMissingVnet(fault.reason, "victim");
};

/** An EVPN controller is on no node in particular: its zones say where FRR is needed. */
export const controllerRole: RoleRule = (fault, { node, peers }) => {
  if (fault.kind === "frr") return fault.node === node ? "cause" : node === undefined ? "concerned" : undefined;
  const isUnreachable = (peer: string): boolean => fault.kind === "vnet" && fault.reason.includes(`route get ${peer}'`);
  return node === undefined && words(peers).some(isUnreachable) ? "cause" : undefined;
};

export const fabricNodeRole: RoleRule = (fault, { node_id: node, protocol }) =>
  fault.kind === "frr" && fault.node === node && protocol !== "wireguard" ? "cause" : undefined;

import { failure, type Section } from "../core";
import { isInNetwork } from "./addresses";
import type { SdnConfig } from "./store";
import { checkTunnels, linksOf } from "./wireguard";

const FAMILIES = [
  ["ip", "ip_prefix"],
  ["ip6", "ip6_prefix"],
] as const;

const hasRepeats = (values: unknown[]): boolean => new Set(values).size < values.length;

function checkMember(member: Section, fabric: Section): void {
  const [id, fabricId] = [`${String(fabric.id)}_${String(member.node_id)}`, String(fabric.id)];
  if (member.protocol !== fabric.protocol) throw failure("node has a different protocol than the referenced fabric");
  const missing = member.protocol === "bgp" && ["role", "asn"].find((key) => member[key] === undefined);
  if (missing) throw failure(`missing field \`${missing}\``);
  for (const [addressKey, prefixKey] of FAMILIES) {
    const [address, prefix] = [member[addressKey]?.toString(), fabric[prefixKey]?.toString()];
    if (prefix && !address)
      throw failure(`node '${id}' does not have an IP configured for this fabric prefix ${prefix}`);
    if (!address) continue;
    if (!prefix) throw failure(`fabric '${fabricId}' does not have an IP prefix configured for the node IP ${address}`);
    if (!isInNetwork(address, prefix)) {
      throw failure(`node IP ${address} is outside the IP prefix ${prefix} of the fabric`);
    }
  }
}

/** PVE judges all fabrics together whenever it writes one. */
export function checkFabrics({ fabrics, fabricNodes }: SdnConfig): void {
  for (const [id, fabric] of fabrics) {
    if (fabric.protocol !== "wireguard" && !fabric.ip_prefix && !fabric.ip6_prefix)
      throw failure(`fabric '${id}' does not have an IP prefix configured`);
    if (fabric.protocol === "ospf" && !fabric.area) throw failure("missing field `area`");
    if (fabric.protocol === "ospf" && fabric.ip6_prefix)
      throw failure("IPv6 is currently not supported for protocol ospf");
    const members = [...fabricNodes.values()].filter((member) => member.fabric_id === id);
    for (const member of members) checkMember(member, fabric);
    if (fabric.protocol === "wireguard") for (const member of members) checkTunnels(member, members);
    if (hasRepeats(members.flatMap(({ ip, ip6 }) => [ip, ip6].filter(Boolean)))) {
      throw failure(`fabric ${id} contains nodes with duplicated IPs`);
    }
  }
  if (hasRepeats([...fabrics.values()].flatMap(({ area }) => area ?? []))) throw failure("duplicate OSPF area");
  // Another fabric may run over a WireGuard interface.
  const links = [...fabricNodes.values()].flatMap((member) =>
    linksOf(member).map(({ name }) => `${String(member.node_id)} ${member.protocol === "wireguard"} ${name}`),
  );
  if (hasRepeats(links)) throw failure("interface is already in use by another fabric");
}

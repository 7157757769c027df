import { randomBytes } from "node:crypto";
import { failure, type Section, splitList } from "../core";

type Parts = Partial<Record<string, string>>;

const partsOf = (text: string): Parts =>
  Object.fromEntries([...text.matchAll(/([^,=]+)=([^,]*)/g)].map(([, key = "", value]) => [key, value]));

export const linksOf = ({ interfaces }: Section): Parts[] => splitList(interfaces).map(partsOf);

/** PVE makes a key pair for each new interface, and keeps it while an interface has that name. */
export function withKeys(member: Section, before: readonly Parts[]): Section {
  if (member.protocol !== "wireguard") return member;
  member.interfaces = linksOf(member).map((link) => {
    const key = before.find(({ name }) => name === link.name)?.public_key ?? randomBytes(32).toString("base64");
    return Object.entries({ ...link, public_key: key })
      .map((part) => part.join("="))
      .join(",");
  });
  return member;
}

export function checkTunnels(member: Section, members: readonly Section[]): void {
  const needed = member.role === "external" ? ["public_key", "endpoint"] : ["role"];
  const missing =
    needed.find((key) => !member[key]) ?? (linksOf(member).some((link) => !link.listen_port) && "listen_port");
  if (missing) throw failure(`missing field \`${missing}\``);
  const ports = linksOf(member).map((link) => link.listen_port);
  const twice = ports.find((port, index) => ports.indexOf(port) < index);
  if (twice) throw failure(`WireGuard interface listen port duplicated in node configuration: ${twice}`);

  const has = (owner: Section | undefined, name?: string): boolean =>
    linksOf(owner ?? {}).some((link) => link.name === name);
  for (const { type, node, iface, node_iface: remote } of splitList(member.peers).map(partsOf)) {
    const other = members.find(({ node_id: id }) => id === node);
    const unknown = "peer configuration references non-existing";
    if (type === "internal" && !has(other, remote)) throw failure(`${unknown} interface '${remote}' on node '${node}'`);
    if (type === "external" && other?.role !== "external") throw failure(`${unknown} external node '${node}'`);
    if (!has(member, iface)) throw failure(`${unknown} local interface '${iface}'`);
  }
}

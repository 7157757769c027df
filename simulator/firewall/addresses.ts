import { isIP, SocketAddress } from "node:net";
import type { Format } from "../core";
import type { Alias, View } from "./store";

export const ALIAS_REFERENCE = /^(dc\/|guest\/)?([A-Za-z][\w-]+)$/;

/** 4 or 6 for an address or a network, and 0 for anything else. */
export function familyOf(cidr: string): number {
  const [, address = "", prefix = "0"] = /^([^/%]+)(?:\/(\d+))?$/.exec(cidr) ?? [];
  const family = isIP(address);
  return Number(prefix) <= (family === 4 ? 32 : 128) ? family : 0;
}

export const withoutHostPrefix = (cidr: string): string => cidr.replace(cidr.includes(":") ? /\/128$/ : /\/32$/, "");

function partsOf(address: string): number[] {
  if (isIP(address) === 4) return address.split(".").map(Number);
  const hex = new URL(`http://[${address}]`).hostname.slice(1, -1);
  const [head = [], tail = []] = hex.split("::").map((half) => half.split(":").filter(Boolean));
  return [...head, ...Array<string>(8 - head.length - tail.length).fill("0"), ...tail].map((part) =>
    parseInt(part, 16),
  );
}

/** Clears the host bits and shortens IPv6, if there is a prefix length other than 0. */
export function networkOf(cidr: string): string {
  const [address = "", prefix] = cidr.split("/");
  if (!Number(prefix)) return cidr;
  const width = isIP(address) === 4 ? 8 : 16;
  const parts = partsOf(address).map((part, index) => {
    const cleared = Math.min(Math.max((index + 1) * width - Number(prefix), 0), width);
    return (part >> cleared) << cleared;
  });
  if (width === 8) return `${parts.join(".")}/${prefix}`;
  const long = parts.map((part) => part.toString(16)).join(":");
  return `${new SocketAddress({ address: long, family: "ipv6" }).address}/${prefix}`;
}

export const ipOrCidr: Format = (text) =>
  familyOf(text) ? undefined : "value does not look like a valid IP address or CIDR network";

export const ipOrCidrOrAlias: Format = (text, pve) => (ALIAS_REFERENCE.test(text) ? undefined : ipOrCidr(text, pve));

function itemProblem(item: string): string | undefined {
  const ends = item.split("-");
  if (ends.length > 2 || !ends.every(familyOf)) return `invalid IP address: Invalid IP address ${item}`;
  const bits = (cidr: string): string => partsOf(cidr.split("/")[0] ?? "").join();
  const hasHostBits = ends.length === 1 && bits(item) !== bits(networkOf(item));
  return hasHostBits ? `invalid IP address: Invalid prefix ${item}` : undefined;
}

/** The source or the destination of a rule. */
export const addressList: Format = (text) => {
  if (text === "" || /^\+\S+$/.test(text) || ALIAS_REFERENCE.test(text)) return undefined;
  if (text.endsWith(",")) return "extraneous commas in list";
  const items = text.split(",");
  const problem = items.map(itemProblem).find(Boolean);
  if (problem) return problem;
  if (new Set(items.map((item) => item.includes(":"))).size > 1) {
    return `detected mixed ipv4/ipv6 addresses in address list '${text}'`;
  }
  return items.length > 1 && text.includes("-") ? "you can't use a range in a list" : undefined;
};

export function findAlias({ file, datacenter }: View, reference: string): Alias | undefined {
  const [, scope, name = ""] = ALIAS_REFERENCE.exec(reference) ?? [];
  const local = scope === "dc/" || file === datacenter ? undefined : file.aliases.get(name.toLowerCase());
  return local ?? (scope === "guest/" ? undefined : datacenter.aliases.get(name.toLowerCase()));
}

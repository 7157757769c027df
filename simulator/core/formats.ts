import { isIP, isIPv4, isIPv6 } from "node:net";
import type { Format } from "./params";
import { parseSize } from "./print";

/** A format from a test and PVE's complaint, in which `%s` stands for the value. */
export const matching =
  (test: RegExp | ((text: string) => boolean), complaint: string): Format =>
  (text) =>
    (typeof test === "function" ? test(text) : test.test(text)) ? undefined : complaint.replace("%s", () => text);

const looksLike = (test: RegExp | ((text: string) => boolean), what: string): Format =>
  matching(test, `value does not look like a valid ${what}`);

function isCidr(text: string, family?: 4 | 6): boolean {
  const [, address = "", prefix] = /^(.+)\/(\d+)$/.exec(text) ?? [];
  const found = isIP(address);
  return found !== 0 && found === (family ?? found) && Number(prefix) > 7 && Number(prefix) <= (found === 4 ? 32 : 128);
}

const DNS_NAME = /^([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)*[a-z0-9]([a-z0-9-]*[a-z0-9])?$/i;
const EMAIL = /^[\w+~-]+(\.[\w+~-]+)*@[a-z0-9-]+(\.[a-z0-9-]+)*$/i;

export const configId = matching(/^[a-z][a-z0-9_-]+$/i, "invalid configuration ID '%s'");
export const vmid = looksLike(/^[1-9]\d{2,8}$/, "VM ID");
export const nodeName = looksLike(/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/i, "node name");
export const dnsName = looksLike(DNS_NAME, "DNS name");
export const ipv4 = looksLike(isIPv4, "IPv4 address");
export const ipv6 = looksLike(isIPv6, "IPv6 address");
export const ip = looksLike((text) => isIP(text) !== 0, "IP address");
export const address = matching(
  (text) => isIP(text) !== 0 || DNS_NAME.test(text),
  "value does not look like a valid address: %s",
);
export const cidr = looksLike((text) => isCidr(text), "CIDR network");
export const cidrV4 = looksLike((text) => isCidr(text, 4), "IPv4 CIDR network");
export const cidrV6 = looksLike((text) => isCidr(text, 6), "IPv6 CIDR network");
export const ipv4Config = looksLike(
  (text) => /^(dhcp|manual)$/.test(text) || isCidr(text, 4),
  "ipv4 network configuration",
);
export const ipv6Config = looksLike(
  (text) => /^(auto|dhcp|manual)$/.test(text) || isCidr(text, 6),
  "ipv6 network configuration",
);
export const macAddress = looksLike(/^[a-f0-9][02468ace](:[a-f0-9]{2}){5}$/i, "unicast MAC address");
export const email = looksLike(EMAIL, "email address");
export const emailOrEmpty = looksLike((text) => text === "" || EMAIL.test(text), "email address");
export const diskSize = looksLike((text) => parseSize(text) !== undefined, "disk size");
export const tag = matching(/^[a-z0-9_][a-z0-9_+.-]*$/i, "invalid characters in tag");
export const urlEncoded = matching(/^[-%a-zA-Z0-9_.!~*'()]*$/, "invalid urlencoded string: %s");
export const interfaceName = matching(/^[a-z][a-z0-9_]{1,20}([:.]\d+)?$/i, "invalid network interface name '%s'");
export const volumeId = matching(/^[a-z][a-z0-9_.-]*[a-z0-9]:.+$/i, "unable to parse volume ID '%s'");

export const storageId: Format = (text) => {
  if (text.length < 2) return `storage ID '${text}' cannot be shorter than 2 characters`;
  return /^[a-z][a-z0-9_.-]*[a-z0-9]$/i.test(text) ? undefined : `storage ID '${text}' contains illegal characters`;
};

export const poolId: Format = (text) => {
  if (text.split("/").length > 3) return `pool name '${text}' nested too deeply (max levels = 3)`;
  return /^[\w.-]+(\/[\w.-]+)*$/.test(text) ? undefined : `pool name '${text}' contains invalid characters`;
};

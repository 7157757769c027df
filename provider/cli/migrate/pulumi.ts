import { type Path, type Tree, isTree, valueAt } from "../../fields";
import { parseUrn } from "../../plugin/protocol";
import { isSecret } from "../../plugin/values";
import { ENCRYPTED, type Entry, type ForeignState, textOf, treesIn } from "./entry";

/** `pulumi package add terraform-provider` names its package `proxmox` too. None of our types has a slash. */
export const isBridgedType = (type: string): boolean => type.startsWith("proxmox:index/");
export const isOldType = (type: string): boolean => type.startsWith("proxmoxve:") || isBridgedType(type);

/** Version 8 spells each type after Terraform's. These are the types of version 7 that do not follow that rule. */
const VERSION_7: Readonly<Record<string, string>> = {
  vm_virtualmachine: "vm",
  vm_virtualmachine2: "vm2",
  vm_clonedvirtualmachine: "cloned_vm",
  ct_container: "container",
  ha_hagroup: "hagroup",
  ha_haresource: "haresource",
  metrics_metricsserver: "metrics_server",
  network_firewall: "cluster_firewall",
  network_firewallalias: "firewall_alias",
  network_firewallipset: "firewall_ipset",
  network_firewalloptions: "firewall_options",
  network_firewallrules: "firewall_rules",
  network_firewallsecuritygroup: "cluster_firewall_security_group",
  network_networkbridge: "network_linux_bridge",
  network_networkvlan: "network_linux_vlan",
  storage_file: "file",
  acmeaccount: "acme_account",
  acmednsplugin: "acme_dns_plugin",
  certifi: "certificate",
};

const bridgedName = (type: string): string => type.replace(/^.*\/|:[^:]*$/g, "");

/** `proxmoxve:sdn/zone/vlanLegacy:VlanLegacy` is `sdn_zone_vlan`, and so is `proxmox:index/sdnZoneVlan:SdnZoneVlan`. */
function kindOf(type: string): string {
  if (isBridgedType(type)) {
    const words = bridgedName(type).replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    return words.replace(/^virtual_environment_/, "");
  }
  const path = (type.split(":")[1] ?? "")
    .replace(/^(index|Permission)\/|Legacy$/g, "")
    .replace(/^SDN/, "sdn/")
    .replaceAll("/", "_")
    .toLowerCase();
  return Object.hasOwn(VERSION_7, path) ? (VERSION_7[path] ?? path) : path;
}

/** An export holds a secret as ciphertext, or under --show-secrets as JSON text. */
function revealed(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(revealed);
  if (!isTree(value)) return value;
  const { plaintext } = value;
  if (isSecret(value)) return typeof plaintext === "string" ? revealed(JSON.parse(plaintext)) : ENCRYPTED;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, revealed(item)]));
}

function secretsIn(value: unknown, path: Path = []): Path[] {
  if (isSecret(value)) return [path];
  if (Array.isArray(value)) return value.flatMap((item, index) => secretsIn(item, [...path, index]));
  return isTree(value) ? Object.entries(value).flatMap(([name, item]) => secretsIn(item, [...path, name])) : [];
}

const isTheirs = ({ type, external }: Tree): boolean => isOldType(textOf(type)) && external !== true;

function entryOf(resource: Tree): Entry {
  const [urn, type] = [textOf(resource.urn), textOf(resource.type)];
  const { name } = parseUrn(urn);
  const stored = [resource.inputs, resource.outputs].filter(isTree).flatMap((values) => Object.entries(values));
  const values = revealed(Object.fromEntries(stored)) as Tree;
  // The bridge renames an `id` that the program states after its type.
  const resourceId = values.resourceId ?? (isBridgedType(type) ? values[`${bridgedName(type)}Id`] : undefined);
  return {
    address: urn,
    shown: `${type.split(":").at(-1)} "${name}"`,
    label: name,
    kind: kindOf(type),
    // A reference to a provider is its URN and its id.
    provider: textOf(resource.provider).split("::").at(-2) ?? "",
    values: { ...values, resourceId, id: resource.id },
    secrets: secretsIn(resource.inputs),
    superseded: resource.delete === true,
    unfinished: Array.isArray(resource.initErrors) && resource.initErrors.length > 0,
  };
}

/** The output of `pulumi stack export`. */
export function fromPulumi(file: Tree): ForeignState {
  const resources = treesIn(valueAt(file, ["deployment", "resources"]));
  const entries = resources.filter(isTheirs).map(entryOf);
  const isOther = (resource: Tree): boolean =>
    resource.custom === true && !/^(pulumi|proxmox|proxmoxve):/.test(textOf(resource.type));
  return {
    entries,
    isBridged: resources.some(({ type }) => isBridgedType(textOf(type))),
    others: resources.filter(isOther).length,
    handover(moving) {
      // Pulumi refuses even to forget what is protected. What an import brings is protected anew.
      const released = (resource: Tree): Tree =>
        !isTheirs(resource) || resource.delete === true
          ? resource
          : { ...resource, retainOnDelete: true, ...(moving.has(textOf(resource.urn)) && { protect: undefined }) };
      return { ...file, deployment: { ...(file.deployment as Tree), resources: resources.map(released) } };
    },
  };
}

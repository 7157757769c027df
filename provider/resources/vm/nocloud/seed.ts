import { createHash } from "node:crypto";
import { hostnameOf, mergeSettings, settingsAsCloudConfig } from "./cloud-config";
import { cloudConfigHeader, parsePayload, parseYaml, payload, type InlineData, type ParsedData } from "./data";
import { isoImage } from "./iso";
import { hasAddresses, hasDns, networkConfig } from "./network-config";
import { isRaw } from "./raw";
import type { GuestSettings } from "./settings";
import { stringify } from "./yaml-text";

export interface Seed {
  files: Record<string, string>;
  /** What could not be carried over, and what to do. */
  warnings: string[];
}

export function seedImage({ files }: Seed): Buffer {
  return isoImage("cidata", files);
}

/** The files of a NoCloud image: the user's data, merged with the VM's settings. */
export async function buildSeed(data: InlineData, settings: GuestSettings): Promise<Seed> {
  const parts = [await userAndVendorData(data, settings), await networkData(data, settings)];
  const files = Object.fromEntries(parts.flatMap((part) => Object.entries(part.files)));
  return {
    files: { ...files, "meta-data": await metaData(data, settings, files) },
    warnings: [
      ...parts.flatMap((part) => part.warnings),
      ...unreadableSettings(settings),
      ...unreadLogin(data, settings),
    ],
  };
}

/** Nothing can be added to a script, so the settings then go into the vendor data, which user data overrides. */
async function userAndVendorData(data: InlineData, settings: GuestSettings): Promise<Seed> {
  const { userData = "", vendorData } = data;
  const generated = await settingsAsCloudConfig(settings);
  const user: ParsedData = isRaw(data) ? { format: "opaque", text: userData } : await parsePayload(userData);
  const vendor = await parsePayload(vendorData ?? "");
  const seed = (vendorText: string, warnings: string[]) => ({
    files: { "user-data": payload(user), "vendor-data": vendorText },
    warnings,
  });

  if (user.format === "yaml") {
    const warnings = mergeSettings(user.yaml, generated, "cloudInit.userData");
    return seed(vendorData === undefined ? "" : payload(vendor), warnings);
  }
  if (vendor.format === "yaml") {
    const warnings = mergeSettings(vendor.yaml, generated, "cloudInit.vendorData");
    return seed(payload(vendor), warnings);
  }
  if (vendor.format === "opaque") {
    const archive = [{ content: cloudConfigHeader + (await stringify(generated)) }, { content: vendor.text }];
    return seed(`#cloud-config-archive\n${await stringify(archive)}`, []);
  }
  return seed(vendor.text, [
    "The VM's user, password and SSH keys are left out of the cloud-init image, because neither cloudInit.userData " +
      "nor cloudInit.vendorData is a cloud-config that they could be added to. State them in one of the two.",
  ]);
}

async function networkData(data: InlineData, settings: GuestSettings): Promise<Seed> {
  if (data.networkData === undefined) {
    const config = networkConfig(settings);
    return { files: config ? { "network-config": await stringify(config) } : {}, warnings: [] };
  }
  const parsed = await parseYaml(data.networkData);
  const unused = [
    ...settings.nics.filter(hasAddresses).map(({ index }) => `cloudInit.ipConfig.net${index}`),
    ...(hasDns(settings) ? ["the VM's DNS settings"] : []),
  ];
  const warning =
    `cloudInit.networkData is the whole network configuration, so it replaces ${unused.join(" and ")}. ` +
    "State what you need of that in networkData.";
  return {
    files: { "network-config": parsed.toString() },
    warnings: unused.length > 0 ? [warning] : [],
  };
}

/** As on PVE's drive, other data makes another instance, unless the user fixes the id. */
async function metaData(data: InlineData, settings: GuestSettings, files: Seed["files"]): Promise<string> {
  const meta = await parseYaml(data.metaData ?? "");
  const instanceId = createHash("sha1")
    .update(JSON.stringify([files, meta.values]))
    .digest("hex");
  if (!("instance-id" in meta.values)) meta.set("instance-id", `iid-${instanceId}`);
  if (!("local-hostname" in meta.values)) meta.set("local-hostname", hostnameOf(settings));
  // Older releases of Talos know only this name for it.
  if (isRaw(data) && !("hostname" in meta.values))
    meta.set("hostname", meta.values["local-hostname"] ?? hostnameOf(settings));
  return meta.toString();
}

function unreadableSettings({ hiddenPassword, snippets, windows }: GuestSettings): string[] {
  const warnings = snippets.map(
    (part) =>
      `The ${part} snippet is not part of the cloud-init image, as PVE's API cannot read snippets. ` +
      `Put its text in cloudInit.${part}Data.`,
  );
  if (hiddenPassword) {
    warnings.push(
      "The VM's cloud-init password is not part of the cloud-init image, as PVE does not reveal it. " +
        "Declare cloudInit.password if the VM needs one.",
    );
  }
  if (windows) {
    warnings.push(
      "The cloud-init image has the NoCloud format, and holds the password as a hash that Windows cannot use. " +
        "Enable Cloudbase-Init's NoCloudConfigDriveService, and set the password in cloudInit.userData.",
    );
  }
  return warnings;
}

function unreadLogin(data: InlineData, { user, password, sshKeys }: GuestSettings): string[] {
  if (!isRaw(data) || !(user || password || sshKeys.length > 0)) return [];
  return [
    "cloudInit.userData reaches the guest unchanged, so the VM's user, password and SSH keys are in the vendor data, " +
      "which only cloud-init reads. For Talos, Ignition or Cloudbase-Init, state them in userData.",
  ];
}

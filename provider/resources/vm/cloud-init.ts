import {
  type Config,
  type Path,
  type ValueType,
  cidr,
  device,
  exactText,
  field,
  flag,
  group,
  ipAddress,
  list,
  matching,
  numbered,
  oneOf,
  propertyString,
  setting,
  slotMap,
  text,
  within,
  storedAsBytes,
} from "../../fields";
import type { Plan } from "../../plan";
import { storageId, volumeId } from "../common";
import { authorizedKeys, searchDomain } from "../guest";
import { CLOUD_INIT_DRIVE, cloudInitDriveString } from "./cloud-init-drive";
import { type InlineInputs, hasFixedInstanceId, inlineFields } from "./nocloud/fields";
import { percentDecoded } from "./percent";

/** For a VM, PVE wants the keys percent-encoded inside the value. */
const sshKeys: ValueType<string> = {
  ...authorizedKeys,
  encode: (file) => encodeURIComponent(authorizedKeys.encode(file)),
  decode: percentDecoded,
  canonical: (raw) => authorizedKeys.canonical?.(percentDecoded(raw)) ?? raw,
};

const password: ValueType<string> = {
  ...exactText,
  problem(value) {
    if (/\p{Cc}/u.test(value)) return "must be one line. If it comes from a file, trim the line break at its end.";
    if (/^\*{10}$/.test(value))
      return "is the mask that PVE shows in place of a password. Give the password, or leave it out.";
    // PVE would hash any other kind of hash again, and so make the hash itself the password.
    const isOtherHash = /^\$(y|gy|7|2b|argon2\w*)(\$[^$]+){2,}$/.test(value);
    return isOtherHash
      ? 'is a kind of hash that PVE does not know. Give it plain, or hashed with "openssl passwd -6".'
      : undefined;
  },
};

const ipConfigString = propertyString();

export const cloudInitFields = {
  drive: device(
    CLOUD_INIT_DRIVE,
    "The drive from which the guest reads all this. If the VM has none, one is added on the boot disk's storage.",
    {
      slot: field(
        "slot",
        matching(/^(ide[0-3]|sata[0-5]|scsi([12]?\d|30))$/, 'a slot such as "ide2" or "scsi1"'),
        "Its slot.",
        { keep: true, always: true, generated: true, imported: true },
      ),
      storage: field("storage", storageId, "Its storage.", {
        keep: true,
        always: true,
        generated: true,
        imported: true,
      }),
    },
    { format: cloudInitDriveString, dataOf: () => "", effect: "restart" },
  ),
  type: field(
    "citype",
    oneOf("nocloud", "configdrive2", "opennebula"),
    "The format of the drive. PVE chooses by `osType` if omitted.",
  ),
  user: field("ciuser", storedAsBytes(text), "The user who gets the password and keys, in place of the image's own."),
  password: field("cipassword", password, "That user's password, plain or as a crypt hash.", { writeOnly: "masked" }),
  sshKeys: field("sshkeys", sshKeys, "That user's public keys: the text of an `authorized_keys` file."),
  dnsServers: field("nameserver", list(ipAddress(), { separator: " " }), "Name servers; the node's if omitted."),
  searchDomains: field(
    "searchdomain",
    list(searchDomain, { separator: " " }),
    "Search domains; the node's if omitted.",
  ),
  upgrade: field("ciupgrade", flag, "Upgrade the packages at first boot.", { absent: true }),
  ipConfig: slotMap(
    "IpConfig",
    numbered({ net: 32 }, "ipconfig"),
    group(
      "The addresses of each card.",
      {
        ipv4: field("ip", cidr(4, "dhcp"), "An address with its prefix length, or `dhcp`."),
        gateway4: field("gw", ipAddress(4), "The IPv4 default gateway."),
        ipv6: field("ip6", cidr(6, "dhcp", "auto"), "An address with its prefix length, `dhcp`, or `auto` for SLAAC."),
        gateway6: field("gw6", ipAddress(6), "The IPv6 default gateway."),
      },
      { format: ipConfigString },
    ),
  ),
  snippets: group(
    "Files on a storage, each of which takes the place of one part of what PVE generates.",
    within("cicustom", propertyString(), {
      user: field(
        "user",
        storedAsBytes(volumeId),
        "User data. It silences `user`, `password`, `sshKeys` and the host name.",
      ),
      vendor: field("vendor", storedAsBytes(volumeId), "Vendor data, which adds to the user data."),
      network: field("network", storedAsBytes(volumeId), "Network configuration. It silences `ipConfig`."),
      meta: field("meta", storedAsBytes(volumeId), "Instance metadata."),
    }),
  ),
  ...inlineFields,
  onChange: setting(
    oneOf("nextBoot", "reboot"),
    "Whether a change waits for the guest's next boot, or restarts it at once.",
    { absent: "nextBoot" },
  ),
};

export const cloudInit = group("First-boot configuration, for images that run cloud-init.", cloudInitFields, {
  effect: "live",
});

export const ipConfigOf = (config: Config, slot: string): Partial<Record<"ip" | "gw" | "ip6" | "gw6", string>> =>
  ipConfigString.parse(config[slot.replace("net", "ipconfig")] ?? "");

export const isCloudInitKey = (key: string): boolean =>
  /^(ci(user|password|type|upgrade|custom)|sshkeys|nameserver|searchdomain|ipconfig\d+)$/.test(key);

/** The fields of a plan that go into the cloud-init data: its own, the name, and the MAC of a card that it configures. */
export function cloudInitEdits({ changes, target }: Plan): Path[] {
  return changes.flatMap(({ key, edits }) => {
    const feeds = (part?: string): boolean =>
      isCloudInitKey(key) ||
      key === "name" ||
      (/^net\d/.test(key) && part === "macaddr" && Object.keys(ipConfigOf(target, key)).length > 0);
    return edits.filter(({ spot }) => feeds(spot.part)).map(({ spot }) => spot.path);
  });
}

export const NEW_INSTANCE =
  "cloud-init will see a new instance: it runs its first-boot steps again, and makes new SSH host keys.";

/** The preview's word on when a cloud-init change reaches the guest. */
export function arrivalNotice(cause: string, restarts: boolean, inputs: InlineInputs): string {
  const when = restarts ? "at the restart" : "at its next boot";
  return `The guest takes ${cause} ${when}.${hasFixedInstanceId(inputs) ? "" : ` ${NEW_INSTANCE}`}`;
}

import { createHash } from "node:crypto";
import type { GuestSettings } from "./settings";
import type { EditableYaml, Mapping } from "./yaml-text";

export function hostnameOf({ name }: GuestSettings): string {
  return name.replace(/\..*/, "");
}

/** The cloud-config that has the effect of PVE's own user data. */
export async function settingsAsCloudConfig(settings: GuestSettings): Promise<Mapping> {
  const { name, user, password, sshKeys, upgrade } = settings;
  const [domain] = settings.dns.searchDomains;
  return {
    hostname: hostnameOf(settings),
    fqdn: domain && !name.includes(".") ? `${name}.${domain}` : name,
    manage_etc_hosts: true,
    ...(user && { user: { name: user } }),
    ...(user === "root" ? { disable_root: false } : { users: ["default"] }),
    ...(password && { password: await hashed(password, settings.identity), chpasswd: { expire: false } }),
    ...(sshKeys.length > 0 && { ssh_authorized_keys: sshKeys }),
    ...(upgrade && { package_upgrade: true }),
  };
}

/** A fresh salt would change the image, and with it the instance, on every run. */
async function hashed(password: string, identity: string): Promise<string> {
  if (/^\$(1|2a|2y|5|6)(\$.+){2}$/.test(password)) return password;
  const { encrypt } = await import("unixcrypt");
  return encrypt(password, `$6$${createHash("sha256").update(identity).digest("hex").slice(0, 16)}`);
}

/** Adds the settings to a user's cloud-config. Its own keys win, and SSH keys are united. Returns warnings. */
export function mergeSettings(config: EditableYaml, generated: Mapping, field: string): string[] {
  const own = config.values;
  const namesHost = "hostname" in own || "fqdn" in own;
  for (const [key, value] of Object.entries(generated)) {
    if (key in own || (namesHost && (key === "hostname" || key === "fqdn"))) continue;
    config.set(key, value);
  }

  const ownKeys = listOf(own.ssh_authorized_keys);
  const moreKeys = listOf(generated.ssh_authorized_keys).filter((key) => !ownKeys.includes(key));
  if ("ssh_authorized_keys" in own && moreKeys.length > 0) config.set("ssh_authorized_keys", [...ownKeys, ...moreKeys]);

  const warnings: string[] = [];
  if (generated.user && "user" in own && userName(own.user) !== userName(generated.user)) {
    warnings.push(`${field} sets \`user\`, so cloudInit.user is not used. Remove one of the two.`);
  }
  if (generated.password && "password" in own) {
    warnings.push(`${field} sets \`password\`, so cloudInit.password is not used. Remove one of the two.`);
  }
  const hasDefaultUser =
    generated.user || own.user || !("users" in own) || listOf(own.users).map(userName).includes("default");
  if (!hasDefaultUser && (generated.password || generated.ssh_authorized_keys)) {
    warnings.push(
      `cloudInit.sshKeys and cloudInit.password are for the default user, which \`users\` in ${field} leaves out. ` +
        "Add `default` to that list, or name the account in cloudInit.user.",
    );
  }
  return warnings;
}

function listOf(value: unknown): unknown[] {
  return [value].flat().filter(Boolean);
}

function userName(user: unknown): unknown {
  return typeof user === "object" ? (user as Mapping | null)?.name : user;
}

import { createHash, randomBytes } from "node:crypto";
import { failure } from "../core";
import { normaliseTags } from "../guests/datacenter";
import type { Config } from "../guests/guest";
import { isUnusedKey } from "../guests/kind";
import { checkTagPermissions, type Requester } from "../guests/permissions";
import { checkProtection } from "../guests/store";
import { checkBridges, checkDeviceAccess, checkDrivePrivilege } from "./access";
import { bootOrder, printBootOrder } from "./boot";
import { createDisks } from "./create-disks";
import { eraseDrive, releaseDrive } from "./detach";
import { isDriveKey, isOptical, parseDrive } from "./drives";
import { checkCombination, pinMachine } from "./machine";
import { asStored } from "./sent-options";
import { type Edit, isWindows, tidyConfig } from "./vm";

/** Looks like SHA-256 crypt, and like it has a new salt every time. */
function hashPassword(password: string): string {
  if (/^\$([156]|2[ay])(\$.+){2}/.test(password)) return password;
  const crypt64 = (bytes: Buffer): string => bytes.toString("base64").replaceAll("+", ".").replaceAll("=", "");
  const salt = crypt64(randomBytes(6));
  return `$5$${salt}$${crypt64(
    createHash("sha256")
      .update(salt + password)
      .digest(),
  )}`;
}

/** Moves one update's keys into the pending section, one at a time. Whatever was staged before a failure stays. */
export class Staging {
  readonly changed = new Set<string>();
  /** Read once, before the update: PVE's own edits to it overwrite a `boot` that was staged earlier. */
  private order: string[];

  constructor(
    private readonly edit: Edit & Requester,
    private readonly sent: Config,
    private readonly removals: readonly string[],
  ) {
    this.order = bootOrder(edit.guest.config.boot);
  }

  async remove(key: string, force: boolean): Promise<void> {
    const { edit } = this;
    const { guest } = edit;
    const value = guest.config[key] ?? guest.pending[key];
    if (value === undefined) return edit.task?.log(`cannot delete '${key}' - not set in current configuration!`);

    if (isUnusedKey(key) || key === "vmstate") {
      const drive = parseDrive("unused0", value);
      checkProtection(guest, `can't remove ${key === "vmstate" ? key : "unused disk"} '${drive.file}'`);
      edit.caller.require(`/vms/${guest.vmid}`, "VM.Config.Disk");
      await eraseDrive(edit, key, drive);
      delete guest.config[key];
    } else if (key === "tags") {
      checkTagPermissions(edit, guest.vmid, value, "");
      delete guest.config.tags;
    } else {
      if (isDriveKey(key)) checkProtection(guest, `can't remove drive '${key}'`);
      this.checkAccess(key, value, "delete");
      if (isDriveKey(key) && guest.pending[key]) await releaseDrive(edit, parseDrive(key, value));
      guest.pendingDelete.set(key, { force });
    }
    delete guest.pending[key];
    this.changed.add(key);
    if (this.order.includes(key)) this.reorder(this.order.filter((device) => device !== key));
    tidyConfig(guest);
  }

  async write(key: string, value: string): Promise<void> {
    const { guest } = this.edit;
    this.changed.add(key);
    if (guest.pending[key] === value) return;
    for (const version of [guest.config[key], value]) if (version) this.checkAccess(key, version, "modify");
    checkCombination(key, value);

    const stored = asStored(key, await this.prepare(key, value));
    if (stored !== undefined) (key === "cipassword" ? guest.config : guest.pending)[key] = stored;
    guest.pendingDelete.delete(key);
    tidyConfig(guest);
  }

  private checkAccess(key: string, value: string, verb: string): void {
    const { edit } = this;
    if (isDriveKey(key)) checkDrivePrivilege(edit, edit.guest.vmid, parseDrive(key, value));
    checkDeviceAccess(edit, edit.guest, key, value, verb);
    checkBridges(edit, { [key]: value });
  }

  private reorder(order: string[]): void {
    this.order = order;
    this.edit.guest.pending.boot = printBootOrder(order);
    this.changed.add("boot");
  }

  private async prepare(key: string, value: string): Promise<string> {
    const { edit } = this;
    const { config, pending, vmid } = edit.guest;
    if (isDriveKey(key)) return this.prepareDrive(key, value);
    if (key === "boot") return this.prepareBoot(value);
    if (key === "cipassword" && !isWindows(config)) return hashPassword(value);
    if (key === "tags") {
      checkTagPermissions(edit, vmid, config.tags, value);
      return normaliseTags(edit.cluster, value);
    }
    if (key === "ostype" && !this.sent.machine && !pending.machine && !this.changed.has("machine")) {
      const machine = pinMachine(edit, { ...config, ostype: value });
      if (machine) pending.machine = machine;
    }
    return value;
  }

  private async prepareDrive(key: string, value: string): Promise<string> {
    const { config, pending } = this.edit.guest;
    const drive = parseDrive(key, value);
    if (key === "tpmstate0" && config[key]) {
      const old = parseDrive(key, config[key]);
      if (old.file === drive.file && (old.version ?? "v1.2") !== (drive.version ?? "v1.2")) {
        throw failure("cannot change TPM state version after creation");
      }
    }
    if (pending[key]) await releaseDrive(this.edit, parseDrive(key, pending[key]));
    const { drives } = await createDisks(this.edit, { [key]: value });
    if (this.order.length > 0 && isOptical(drive) && !this.order.includes(key)) this.reorder([...this.order, key]);
    return drives[key] ?? value;
  }

  private prepareBoot(value: string): string {
    const { config, pending, pendingDelete } = this.edit.guest;
    const order = bootOrder(value);
    if (order.length === 0) return value;
    const missing = order.find(
      (device) => !(config[device] ?? pending[device] ?? this.sent[device]) || this.removals.includes(device),
    );
    if (missing) throw failure(`invalid bootorder: device '${missing}' does not exist'`);
    if (config.bootdisk) pendingDelete.set("bootdisk", { force: false });
    return printBootOrder(order);
  }
}

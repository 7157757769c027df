import { isTree } from "../../../fields";
import type { InlineData } from "./data";

const CLOUDBASE_INIT = /^(#ps1|rem\s+cmd\s|<(script|powershell)>|-----BEGIN CERTIFICATE-----)/i;
const TALOS_VERSION = /^(version|apiVersion): *["']?v1alpha1\b/m;
const TALOS_PART = /^(machine|cluster|kind):/m;

function isIgnitionOrTalos(json: string): boolean {
  try {
    const value: unknown = JSON.parse(json);
    return isTree(value) && ("ignition" in value || (value.version === "v1alpha1" && "machine" in value));
  } catch {
    return /^\{\s*"ignition"\s*:/.test(json);
  }
}

/** Whether the user data is for a system that ignores it once a `#cloud-config` line or a key has been added. */
export function isRaw({ userData, userDataFormat }: InlineData): boolean {
  if (userData === undefined || userDataFormat) return userData !== undefined && userDataFormat === "raw";
  const text = userData.trimStart();
  if (text.startsWith("{")) return isIgnitionOrTalos(text);
  const isCloudInits = /^(#cloud-config|#!|## *template:|content-type:|mime-version:)/i.test(text);
  return CLOUDBASE_INIT.test(text) || (!isCloudInits && TALOS_VERSION.test(text) && TALOS_PART.test(text));
}

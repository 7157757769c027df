import { needs, oneOf, required, route } from "../core";
import { type Guest, isSet } from "../guests/guest";
import { checkLock, withGuest } from "../guests/store";
import { cloudInitData } from "./cloud-init-data";
import { cloudInitChanges, regenerateCloudInit } from "./cloud-init-state";
import { MASK } from "./config-routes";
import { cloudInitOptions } from "./options";
import { ACL, addressOf, loadVm, VM } from "./vm";

/** A changed `ipconfigN`, name or NIC is left out, though it shows once added or removed. */
function changeRows(guest: Guest): object[] {
  const changes = cloudInitChanges(guest);
  const listed = Object.keys(cloudInitOptions).filter((key) => !key.startsWith("ipconfig"));
  return [...new Set([...listed, ...changes.keys()])].flatMap((key): object[] => {
    const [now, before] = [guest.config[key], changes.get(key)].map((value) =>
      key === "cipassword" && value ? MASK : value,
    );
    if (changes.has(key) && before === undefined) return [{ key, pending: now }];
    if (!isSet(now)) return changes.has(key) ? [{ key, delete: 1 }] : [];
    if (!listed.includes(key)) return [];
    return [before ? { key, value: before, pending: now } : { key, value: now }];
  });
}

export const cloudInitRoutes = [
  route(`GET ${VM}/cloudinit`, { allow: needs(ACL, "VM.Audit") }, (call) => changeRows(loadVm(call))),

  route(`PUT ${VM}/cloudinit`, { allow: needs(ACL, "VM.Config.Cloudinit") }, (call) =>
    withGuest(call.cluster, addressOf(call), (guest) => {
      checkLock(guest);
      regenerateCloudInit({ cluster: call.cluster, node: call.node, guest });
    }),
  ),

  route(
    `GET ${VM}/cloudinit/dump`,
    { params: { type: required(oneOf("user network meta")) }, allow: needs(ACL, "VM.Audit") },
    (call) => cloudInitData(call.cluster, loadVm(call))[call.params.type],
  ),
];

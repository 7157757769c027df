import { url } from "../../pve";
import type { Watched } from "./ha";

const LOCK_PATIENCE_MS = 5 * 60_000;

/** Waits for as long as a backup holds the guest's lock. Without a backup in sight, the lock gets five minutes. */
export async function awaitBackup({ pve, path, node, label, model, vmid }: Watched): Promise<void> {
  let unseenSince: number | undefined;
  const probe = async (): Promise<true | undefined> => {
    const lookedAt = pve.clock.now();
    if ((await pve.getIfExists<{ lock?: string }>(`${path}/config`))?.lock !== "backup") return true;
    const tasks = await pve.get<unknown[]>(url`/nodes/${node}/tasks`, { source: "active", typefilter: "vzdump" });
    unseenSince = tasks.length > 0 ? undefined : (unseenSince ?? pve.clock.now());
    if (unseenSince === undefined || lookedAt - unseenSince < LOCK_PATIENCE_MS) return undefined;
    throw new Error(
      `${label} is locked for a backup, and this login sees none running on ${node}. ` +
        `If there is none, clear the lock: ${model.api === "qemu" ? "qm" : "pct"} unlock ${vmid}`,
    );
  };
  await pve.poll(probe, { what: `the backup of ${label} to end`, timeoutMs: Infinity, maxIntervalMs: 10_000 });
}

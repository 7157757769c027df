import { type Pve, url } from "../../pve";
import type { NodeRow } from "./cluster";
import { type Finding, fromError, ok, warning } from "./finding";

interface StorageRow {
  storage: string;
  content?: string;
  enabled?: number;
  active?: number;
  total?: number;
  used?: number;
}

const NEARLY_FULL = 0.9;

function troubleWith({ storage, active, total = 0, used = 0 }: StorageRow, node: string): Finding[] {
  if (!Number(active)) {
    return [
      warning(
        `${storage} is enabled on ${node}, but not active.`,
        `Run \`pvesm status\` there to see why. If only other nodes have it, say so: pvesm set ${storage} --nodes …`,
      ),
    ];
  }
  const fullness = total > 0 ? used / total : 0;
  return fullness < NEARLY_FULL
    ? []
    : [
        warning(
          `${storage} on ${node} is ${Math.floor(fullness * 100)}% full.`,
          "Free some space or grow it: guests stall on a full storage.",
        ),
      ];
}

async function checkNode(pve: Pve, node: string): Promise<Finding[]> {
  // Even with this filter PVE lists the storages of other nodes, as not enabled.
  const listed = await pve.impatient().get<StorageRow[]>(url`/nodes/${node}/storage`, { enabled: true });
  const storages = listed.filter(({ enabled }) => Number(enabled ?? 1));
  const forDisks = storages.filter(
    ({ active, content = "" }) => Number(active) && /\b(images|rootdir)\b/.test(content),
  );
  const summary =
    forDisks.length > 0
      ? ok(
          `${node} keeps disks on ${forDisks
            .map(({ storage }) => storage)
            .sort()
            .join(", ")}`,
        )
      : warning(
          `${node} has no storage for disks that this login can see.`,
          "Grant Datastore.AllocateSpace on one, or add images and rootdir to a storage's content: pvesm set STORAGE --content …",
        );
  return [summary, ...storages.flatMap((storage) => troubleWith(storage, node))];
}

export async function checkStorages(pve: Pve): Promise<Finding[]> {
  const nodes = (await pve.getShared<NodeRow[]>("/nodes"))
    .filter(({ status }) => status !== "offline")
    .map(({ node }) => node);
  const findings = await Promise.all(
    nodes.sort().map((node) => checkNode(pve, node).catch((error: unknown) => [fromError(error, "warning")])),
  );
  return findings.flat();
}

import { findGuest } from "../../../simulator/guests/store";
import { storagesOf, volumesOf } from "../../../simulator/storage";
import type { RawParams } from "../../support/raw-api";
import type { TestSimulator } from "../../support/simulator";

export const vm = (vmid: number, node = "pve1") => `/nodes/${node}/qemu/${vmid}`;

export const createVm = ({ api }: TestSimulator, vmid: number, params: RawParams = {}) =>
  api.post("/nodes/pve1/qemu", { vmid, ...params });

export async function runVm(sim: TestSimulator, vmid: number, params: RawParams = {}) {
  await createVm(sim, vmid, params);
  await sim.api.post(`${vm(vmid)}/status/start`);
}

export function addStorages({ cluster }: TestSimulator) {
  storagesOf(cluster).add("ceph", "rbd", { content: "images" });
  storagesOf(cluster).add("thin", "lvmthin");
}

export function volumeIn({ cluster }: TestSimulator, vmid: number, key: string) {
  const { node, config } = findGuest(cluster, vmid);
  return volumesOf(cluster).get(node, config[key].split(",")[0]);
}

export const imagesOf = ({ cluster }: TestSimulator) =>
  volumesOf(cluster)
    .all()
    .filter(({ content }) => content === "images")
    .map(({ node, volid }) => `${node} ${volid}`)
    .sort();

export const lastLog = ({ cluster }: TestSimulator) => cluster.tasks.all().at(-1).lines.join("\n");

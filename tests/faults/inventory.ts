import { allGuests } from "../../simulator/guests/store";
import { volumesOf } from "../../simulator/storage";
import type { TestSimulator } from "../support/simulator";

/** The ids of the guests that were made by hand. */
const STRANGERS = [100, 9000, 9001];

const disks = ({ cluster }: TestSimulator) =>
  volumesOf(cluster)
    .all()
    .filter(({ content }) => content === "images");

export const ourGuests = ({ cluster }: TestSimulator) =>
  allGuests(cluster).filter(({ vmid }) => !STRANGERS.includes(vmid));

/** Everything about the strangers, to the last byte. */
export const strangers = (simulator: TestSimulator) =>
  JSON.stringify([
    allGuests(simulator.cluster).filter(({ vmid }) => STRANGERS.includes(vmid)),
    disks(simulator).filter(({ owner }) => STRANGERS.includes(owner)),
  ]);

/** What is on each disk of our guest, by slot. It stays the same through every copy and move. */
export function contents(simulator: TestSimulator) {
  const slots = ourGuests(simulator).flatMap(({ config }) => Object.entries(config));
  const held = slots.map(([key, raw]) => [key, disks(simulator).find(({ volid }) => raw.split(",")[0] === volid)]);
  return Object.fromEntries(held.flatMap(([key, volume]) => (volume && key !== "ide2" ? [[key, volume.data.id]] : [])));
}

export const pendingKeys = (simulator: TestSimulator) =>
  ourGuests(simulator).flatMap(({ pending, pendingDelete }) => [...Object.keys(pending), ...pendingDelete.keys()]);

/** The cluster without what differs from run to run: ids, addresses and the numbering of disks. */
export async function inventory(simulator: TestSimulator) {
  const pools = await simulator.api.get("/pools");
  const [{ members }] = await simulator.api.get("/pools", { poolid: "lab" });
  const anonymous = (text: string) =>
    text
      .replace(/\d+\/vm-\d+-(disk-\d+|cloudinit)/, "volume")
      .replace(/:\d{3}\/base-\d{3}-/, ":base-")
      .replace(/(\w\w:){5}\w\w|\w{8}(-\w{4}){3}-\w{12}|ctime=\d+/, "…");
  return {
    guests: ourGuests(simulator).map(({ vmid, node, process, config }) => ({
      node,
      running: process !== undefined,
      inPool: members.some((member) => member.vmid === vmid),
      ...Object.fromEntries(Object.entries(config).map(([key, raw]) => [key, anonymous(raw)])),
    })),
    pending: pendingKeys(simulator),
    volumes: disks(simulator)
      .map(({ volid, node, size }) => `${node} ${anonymous(volid)} ${size}`)
      .sort(),
    pools: pools.map(({ poolid, comment }) => `${poolid} ${comment}`).sort(),
  };
}

import { useSimulator } from "../../support/simulator";
import { createVm, vm } from "./support";

describe.each([
  { pve: 8, accepted: { scsi0: "data:1,heads=16" }, refused: { "allow-ksm": 0 }, machine: "pc-q35-9.2+pve1" },
  { pve: 9, accepted: { "allow-ksm": 0 }, refused: { scsi0: "data:1,heads=16" }, machine: "pc-q35-10.0+pve1" },
] as const)("PVE $pve", ({ pve, accepted, refused, machine }) => {
  const sim = useSimulator({ pve });

  test("takes its own options only, and pins Windows to its own QEMU", async () => {
    await expect(createVm(sim(), 100, refused)).rejects.toThrow("property is not defined in schema");
    await createVm(sim(), 100, { ...accepted, ostype: "win11", machine: "q35" });
    expect(await sim().api.get(`${vm(100)}/config`)).toMatchObject({ machine });
  });
});

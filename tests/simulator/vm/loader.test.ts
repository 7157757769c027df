import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadGuests, loadGuestsFolder } from "../../../simulator/guests/loader";
import { useSimulator } from "../../support/simulator";
import { imagesOf, vm } from "./support";

const sim = useSimulator();
const REAL_CONFIGS = join(__dirname, "../../../../shared/real-configs");

const CONFIG = `#Caf%C3%A9%3A notes
#second line
boot:  
cores: 2
cores: 4
nonsense: 1
memory: lots
net0: virtio=BC:24:11:00:00:01,bridge=vmbr7
parent: old
scsi0: tank:vm-100-disk-0,backup=no,size=8G

[PENDING]
cores: 8
delete: net0

[old]
scsi0: tank:vm-100-disk-0,size=8G
snaptime: 1700000000
`;

test("a config file reads as in PVE, and the VM starts on the storage and bridge that it names", async () => {
  const { api, cluster } = sim();
  await loadGuests(cluster, [{ vmid: 100, type: "qemu", text: CONFIG }]);

  const { digest, ...current } = await api.get(`${vm(100)}/config`, { current: 1 });
  expect(current).toEqual({
    description: "Café: notes\nsecond line",
    boot: " ",
    cores: 4,
    net0: "virtio=BC:24:11:00:00:01,bridge=vmbr7",
    parent: "old",
    scsi0: "tank:vm-100-disk-0,backup=no,size=8G",
  });
  expect(await api.get(`${vm(100)}/pending`)).toContainEqual({ key: "cores", value: 4, pending: 8 });
  expect(imagesOf(sim())).toEqual(["pve1 tank:vm-100-disk-0"]);

  await api.put(`${vm(100)}/config`, { revert: "net0", digest });
  await api.post(`${vm(100)}/status/start`);
  await api.post(`${vm(100)}/snapshot/old/rollback`);
});

test("a folder without config files is refused by name", async () => {
  await expect(loadGuestsFolder(sim().cluster, __dirname)).rejects.toThrow(
    `Cannot load guests from ${__dirname}: no file`,
  );
});

(existsSync(REAL_CONFIGS) ? test : test.skip)(
  "published VMs keep every option (skipped without ../shared)",
  async () => {
    await loadGuestsFolder(sim().cluster, REAL_CONFIGS);
    for (const file of readdirSync(REAL_CONFIGS).filter((name) => name.endsWith(".qemu.conf"))) {
      const [main] = readFileSync(join(REAL_CONFIGS, file), "utf8").split(/^\[/m);
      const keys = [...main.matchAll(/^([a-z][\w-]*):./gm)].map(([, key]) => key);
      const config = await sim().api.get(`${vm(parseInt(file))}/config`);
      expect({ file, lost: keys.filter((key) => !(key in config)) }).toEqual({ file, lost: [] });
    }
  },
);

test("each line and each file that is left out is named, without its value", async () => {
  const folder = mkdtempSync(join(tmpdir(), "guests-"));
  writeFileSync(join(folder, "100.qemu.conf"), "cores: 2\n\nmemory: lots\ncorse: 2\nhunter2\n");
  writeFileSync(join(folder, "101.conf"), "cores: 2\n");
  const warnings = [];
  sim().cluster.options.warn = (message) => warnings.push(message);
  await loadGuestsFolder(sim().cluster, folder).finally(() => rmSync(folder, { recursive: true }));
  expect(warnings).toEqual([
    "101.conf is left out: name it VMID.qemu.conf or VMID.lxc.conf.",
    "100.qemu.conf, line 3 is left out: PVE has no option memory, or does not take that value for it.",
    "100.qemu.conf, line 4 is left out: PVE has no option corse, or does not take that value for it.",
    "100.qemu.conf, line 5 is left out: it is not of the form `key: value`.",
  ]);
});

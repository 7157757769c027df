import assert from "node:assert/strict";
import { declare, ref } from "../../support/program";
import { type Check, expectFields, needs } from "../bench";

const TEXT = "Acceptance test: café, 東京 & 100%\nSafe to delete";

export const vmChecks: Check[] = [
  {
    name: "VM: create, drift, import",
    async run(bench) {
      const { stack, site } = bench;
      const { name: storage } = bench.storageFor("images");
      const vmId = bench.nextId();
      const inputs = {
        description: TEXT,
        tags: [site.prefix],
        cpu: { cores: 2 },
        disks: { scsi0: { storage, size: "64M", discard: true } },
        networks: { net0: { bridge: site.bridge, vlan: 42, linkDown: true } },
        cloudInit: { user: "tester", ipConfig: { net0: { ipv4: "192.0.2.10/24", gateway4: "192.0.2.1" } } },
      };
      bench.step("create");
      await stack.up({ vm: bench.vm(vmId, inputs) });
      const config = await bench.config(vmId);
      expectFields(config, { cores: 2, net0: /tag=42/, scsi0: /discard=on/, boot: /scsi0/, ciuser: "tester" });
      assert.equal(config.description.trim(), TEXT);

      bench.step("mend drift, and keep what is not declared");
      await bench.edit(vmId, { cores: 1, tablet: 0, net0: `${config.net0.replace("tag=42", "tag=43")},queues=2` });
      await bench.mend({ vm: ["cpu.cores", "networks.net0.vlan"] });
      expectFields(await bench.config(vmId), { cores: 2, tablet: 0, net0: /queues=2.*tag=42/ });

      bench.step("import");
      await stack.expectImportable();

      bench.step("recreate after a deletion by hand");
      await bench.send("DELETE", (await bench.locate(vmId)).path);
      assert.deepEqual((await stack.refresh()).steps, { vm: { op: "delete" } });
      await stack.up();
    },
  },
  {
    name: "VM: clone and inherit",
    async run(bench) {
      const { stack, site } = bench;
      const template = await bench.makeTemplate(bench.storageFor("images"));
      const program = (inputs) => ({
        pool: declare("Pool", { name: site.name }),
        vm: bench.vm(undefined, { clone: { vmId: template }, pool: ref("pool", "name"), ...inputs }),
      });
      bench.step("clone to a free id");
      await stack.up(program({ memory: { size: "256M" }, disks: { scsi0: { size: "128M" } } }));
      const { vmId } = stack.outputs("vm");
      expectFields(await bench.locate(vmId), { pool: site.name });
      const inherited = { vga: "serial0", net0: /firewall=1/, scsi0: /cache=writeback.*size=128M/ };
      expectFields(await bench.config(vmId), { ...inherited, memory: 256, serial0: "socket" });

      bench.step("return to the template's value, and remove an inherited device");
      await stack.up(program({ remove: ["networks.net0"] }));
      expectFields(await bench.config(vmId), { ...inherited, memory: 192, net0: undefined });
    },
  },
  {
    name: "VM: live changes and restarts",
    async run(bench) {
      const { stack, site } = bench;
      const { name: storage } = bench.storageFor("images");
      const vmId = bench.nextId();
      const card = { bridge: site.bridge, linkDown: true };
      let inputs = {};
      const up = (changes) => stack.up({ vm: bench.vm(vmId, (inputs = { ...inputs, ...changes })) });
      bench.step("start");
      await up({ started: true, disks: { scsi0: { storage, size: "64M" } }, networks: { net0: card } });
      const { pid, status } = await bench.status(vmId);
      assert.equal(status, "running");

      bench.step("grow a disk and add a card, without a restart");
      await up({ disks: { scsi0: { storage, size: "128M" } }, networks: { net0: card, net1: card } });
      expectFields(await bench.config(vmId), { scsi0: /size=128M/, net1: /link_down=1/ });
      expectFields(await bench.status(vmId), { pid });

      bench.step('leave a change pending under reboot: "never"');
      await up({ memory: { size: "192M" }, reboot: "never" });
      expectFields(await bench.config(vmId), { memory: 128 });
      expectFields(await bench.status(vmId), { pid });
      assert.match(String(stack.outputs("vm").pendingChanges), /memory/);

      bench.step("restart, as the preview says");
      const { warnings } = await up({ memory: { size: "256M" }, reboot: "ifNeeded" });
      assert.match(warnings.join("\n"), /restart/);
      expectFields(await bench.config(vmId), { memory: 256 });
      expectFields(await bench.status(vmId), { status: "running" });

      bench.step("stop");
      await up({ started: false });
      expectFields(await bench.status(vmId), { status: "stopped" });
    },
  },
  {
    name: "VM: no data is lost unasked",
    async run(bench) {
      const { stack } = bench;
      const storage = bench.storageFor("images");
      const [vmId, successor] = [bench.nextId(), bench.nextId()];
      const disk = { storage: storage.name, size: "64M" };
      bench.step("create");
      await stack.up({ vm: bench.vm(vmId, { disks: { scsi0: disk, scsi1: disk, scsi2: disk } }) });
      const config = await bench.config(vmId);
      const kept = [config.scsi0, config.scsi1].map((line) => line.split(",")[0]);

      bench.step("refuse to shrink a disk");
      const shrunk = bench.vm(vmId, { disks: { scsi0: { ...disk, size: "32M" }, scsi1: disk, scsi2: disk } });
      await assert.rejects(stack.preview({ vm: shrunk }), /scsi0\.size/);

      bench.step("erase a disk, as the preview says");
      const erasing = bench.vm(vmId, { disks: { scsi0: disk, scsi1: disk }, onDiskRemoval: "destroy" });
      assert.match((await stack.up({ vm: erasing })).warnings.join("\n"), /scsi2.*ERASED/);
      assert.deepEqual((await bench.volumes(vmId, storage)).sort(), kept.toSorted());

      bench.step("keep a removed disk");
      await stack.up({ vm: bench.vm(vmId, { disks: { scsi0: disk } }) });
      expectFields(await bench.config(vmId), { scsi1: undefined, unused0: kept[1] });

      bench.step("refuse to destroy a protected VM");
      await stack.up({ vm: bench.vm(vmId, { disks: { scsi0: disk }, protection: true }) });
      await assert.rejects(stack.destroy(), /protect/);
      assert.equal((await bench.volumes(vmId, storage)).length, 2);
      await stack.up({ vm: bench.vm(vmId, { disks: { scsi0: disk }, protection: false }) });

      bench.step("replace");
      const { steps } = await stack.up({ vm: bench.vm(successor, { disks: { scsi0: disk } }) });
      assert.equal(steps.vm.op, "replace");
      assert.deepEqual(await bench.volumes(vmId, storage), []);
    },
  },
  {
    name: "VM: boot an image and use its agent",
    async run(bench) {
      const { stack, site } = bench;
      const importFrom = needs(site.image, "PROXMOX_LIVE_IMAGE is not set");
      const vmId = bench.nextId();
      const inputs = {
        memory: { size: "1G" },
        agent: { enabled: true },
        serialPorts: { serial0: "socket" },
        disks: { scsi0: { storage: bench.storageFor("images").name, importFrom } },
        networks: { net0: { bridge: site.bridge } },
        cloudInit: { upgrade: false, ipConfig: { net0: { ipv4: "dhcp" } } },
        shutdownTimeout: "3m",
      };
      bench.step("boot");
      const vm = bench.vm(vmId, { ...inputs, started: true, waitFor: { ipv4: true, timeout: "10m" } });
      await stack.up({ vm });
      const { result } = await bench.read(vmId, "agent/network-get-interfaces");
      const addresses = result.flatMap((card) => card["ip-addresses"] ?? []).map((entry) => entry["ip-address"]);
      const { ipv4Address } = stack.outputs("vm");
      assert(addresses.includes(ipv4Address), `ipv4Address is ${ipv4Address}, and the guest has ${addresses}.`);

      bench.step("write a file inside");
      const path = `/tmp/${site.name}`;
      await stack.up({ vm, file: declare("guest:File", { vmId: ref("vm", "vmId"), path, text: "It's $HOME\n" }) });
      expectFields(await bench.read(vmId, "agent/file-read", { file: path }), { content: "It's $HOME\n" });
      await stack.up({ vm });

      bench.step("shut down");
      await stack.up({ vm: bench.vm(vmId, inputs) });
      expectFields(await bench.status(vmId), { status: "stopped" });
    },
  },
];

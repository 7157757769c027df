import assert from "node:assert/strict";
import { ref } from "../../support/program";
import { type Check, expectFields } from "../bench";

export const containerChecks: Check[] = [
  {
    name: "Container: create, live changes, restart, drift, import",
    async run(bench) {
      const { stack, site } = bench;
      const storage = bench.storageFor("rootdir");
      const vmId = bench.nextId();
      let inputs = {};
      const up = (changes) => stack.up({ ct: bench.container(vmId, storage, (inputs = { ...inputs, ...changes })) });
      bench.step("create and start");
      await up({ started: true, networks: { net0: { bridge: site.bridge, ipv4: "192.0.2.11/24", linkDown: true } } });
      expectFields(await bench.config(vmId), { unprivileged: 1, net0: /ip=192\.0\.2\.11\/24/ });
      const { pid, status } = await bench.status(vmId);
      assert.equal(status, "running");

      bench.step("change the memory, without a restart");
      await up({ memory: { size: "256M" } });
      expectFields(await bench.config(vmId), { memory: 256 });
      expectFields(await bench.status(vmId), { pid });

      bench.step("restart, as the preview says");
      assert.match((await up({ dnsServers: ["192.0.2.53"] })).warnings.join("\n"), /restart/);
      expectFields(await bench.config(vmId), { nameserver: "192.0.2.53" });
      expectFields(await bench.status(vmId), { status: "running" });

      bench.step("mend drift, and keep what is not declared");
      await bench.edit(vmId, { memory: 384, swap: 128 });
      await bench.mend({ ct: ["memory.size"] });
      expectFields(await bench.config(vmId), { memory: 256, swap: 128 });

      bench.step("import");
      await stack.expectImportable();
    },
  },
  {
    name: "Container: template and clone",
    async run(bench) {
      const storage = bench.storageFor("rootdir");
      const [template, vmId] = [bench.nextId(), bench.nextId()];
      bench.step("clone a template of the same program");
      await bench.stack.up({
        base: bench.container(template, storage, { template: true, memory: { size: "192M" } }),
        copy: bench.container(vmId, storage, { clone: { vmId: ref("base", "vmId") }, cpu: { cores: 1 } }),
      });
      expectFields(await bench.config(template), { template: 1 });
      expectFields(await bench.config(vmId), { memory: 192, cores: 1, hostname: `${bench.site.prefix}-${vmId}` });
    },
  },
];

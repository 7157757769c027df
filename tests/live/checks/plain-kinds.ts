/** Kinds that act on nothing else: the user is disabled, no guest of others uses the rules, and the job is paused. */
import assert from "node:assert/strict";
import { declare, ref } from "../../support/program";
import type { Json } from "../../support/raw-api";
import { type Check, expectFields } from "../bench";

const COMMENT = "Acceptance test: café, 東京 & 100%";

export const plainChecks: Check[] = [
  {
    name: "Access: pool, group, role, user, token, ACL",
    async run(bench) {
      const { stack, pve } = bench;
      const { name } = bench.site;
      const user = `${name}@pve`;
      const program = (comment: string | undefined, privileges: string[]) => ({
        pool: declare("Pool", { name, comment }),
        group: declare("access:Group", { name, comment }),
        role: declare("access:Role", { name, privileges }),
        user: declare("access:User", { name: user, enabled: false, groups: [ref("group", "name")], comment }),
        token: declare("access:Token", { name: "test", user: ref("user", "name"), comment }),
        acl: declare(
          "access:Acl",
          { path: `/pool/${name}`, role: ref("role", "name"), group: ref("group", "name") },
          { dependsOn: ["pool"] },
        ),
      });
      bench.step("create");
      await stack.up(program(COMMENT, ["VM.Audit"]));
      expectFields(await pve.get(`/access/users/${user}`), { enable: 0, groups: name, comment: COMMENT });
      const entries = (await pve.get<Json[]>("/access/acl")).filter(({ ugid }) => ugid === name);
      expectFields(entries[0] ?? {}, { path: `/pool/${name}`, roleid: name });

      bench.step("mend drift");
      await pve.put(`/access/groups/${name}`, { comment: "by hand" });
      await bench.mend({ group: ["comment"] });

      bench.step("import");
      await stack.expectImportable();

      bench.step("update");
      await stack.up(program(undefined, ["Pool.Audit"]));
      expectFields(await pve.get(`/access/roles/${name}`), { "Pool.Audit": 1, "VM.Audit": undefined });
      expectFields(await pve.get(`/access/users/${user}`), { comment: /^$/ });
    },
  },
  {
    name: "Firewall: security group, IP set, alias, a guest's rules and options",
    async run(bench) {
      const { stack, pve } = bench;
      const { name } = bench.site;
      const vmId = bench.nextId();
      const program = (ports: string[]) => {
        const rules = ports.map((destinationPort) => ({
          direction: "in",
          action: "ACCEPT",
          protocol: "tcp",
          destinationPort,
        }));
        return {
          group: declare("firewall:SecurityGroup", { name, comment: COMMENT, rules }),
          set: declare("firewall:IpSet", { cluster: true, name, entries: [{ cidr: "192.0.2.0/24" }] }),
          alias: declare("firewall:Alias", { cluster: true, name, cidr: "2001:db8::/32" }),
          vm: bench.vm(vmId),
          rules: declare("firewall:RuleSet", { vmId: ref("vm", "vmId"), rules }),
          options: declare("firewall:Options", { vmId: ref("vm", "vmId"), enabled: true, policyIn: "REJECT" }),
        };
      };
      const expectPorts = async (ports: string[]) => {
        const lists = [
          await pve.get<Json>(`/cluster/firewall/groups/${name}`),
          await bench.read(vmId, "firewall/rules"),
        ];
        for (const rules of lists) assert.equal(rules.map(({ dport }) => dport).join(), ports.join());
      };
      bench.step("create");
      await stack.up(program(["22", "80", "443"]));
      await expectPorts(["22", "80", "443"]);
      expectFields(await bench.read(vmId, "firewall/options"), { enable: 1, policy_in: "REJECT" });

      bench.step("reorder, add and remove rules");
      await stack.up(program(["443", "8000:8080", "22"]));
      await expectPorts(["443", "8000:8080", "22"]);

      bench.step("mend drift");
      await pve.post(`/cluster/firewall/ipset/${name}`, { cidr: "198.51.100.7" });
      await stack.refresh();
      await stack.up();
      assert.equal((await pve.get<Json[]>(`/cluster/firewall/ipset/${name}`)).length, 1);

      bench.step("import");
      await stack.expectImportable();
    },
  },
  {
    name: "Backup job",
    async run(bench) {
      const { stack, pve } = bench;
      const { name } = bench.site;
      const vm = bench.vm(bench.nextId());
      const job = (inputs) =>
        declare("cluster:BackupJob", { name, enabled: false, vmIds: [ref("vm", "vmId")], comment: COMMENT, ...inputs });
      bench.step("create");
      await stack.up({ vm, job: job({ schedule: "02:30", retention: { keepDaily: 7 } }) });
      expectFields(await pve.get(`/cluster/backup/${name}`), { enabled: 0, schedule: "02:30", vmid: vm.inputs.vmId });

      bench.step("import");
      await stack.expectImportable();

      bench.step("update");
      await stack.up({ vm, job: job({ schedule: "sat 03:00" }) });
      expectFields(await pve.get(`/cluster/backup/${name}`), { schedule: "sat 03:00", "prune-backups": undefined });
    },
  },
];

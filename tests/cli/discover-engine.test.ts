import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inRoot } from "../../tools/paths";
import { exampleGuests } from "../support/clone-scenario";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { expectCompiles } from "../support/type-check";

const sim = useSimulator(exampleGuests);

test("what discover writes for a whole cluster imports, compiles and previews empty", async () => {
  const { api } = sim();
  await api.post("/pools", { poolid: "default" });
  await api.post("/nodes/pve1/qemu", { vmid: 101, name: "db", pool: "default", ide2: "none,media=cdrom" });
  await api.put("/nodes/pve1/qemu/101/config", { ciuser: "wiki", description: 'a "b" ${c}\n*/ `d`' });
  await api.post("/cluster/firewall/groups", { group: "web" });
  await api.post("/nodes/pve1/qemu/101/firewall/rules", { type: "group", action: "web" });
  await api.post("/cluster/ha/resources", { sid: "vm:101", state: "ignored" });
  await api.post("/access/groups", { groupid: "ops" });
  await api.post("/access/users", { userid: "ann@pve", groups: "ops" });
  await api.post("/access/users/ann@pve/token/ci", {});
  await api.put("/access/acl", { path: "/vms", roles: "PVEAuditor", tokens: "ann@pve!ci" });

  const stack = await engineStack({ connection: sim() });
  await stack.run(inRoot("bin/pulumi-proxmox"), ["discover", "--all"]);
  await stack.pulumi(["import", "--yes", "--skip-preview", "--file", "import.json", "--generate-code=false"]);
  const code = readFileSync(join(stack.folder, "discovered.ts"), "utf8");
  for (const part of ["pool: default_.name", 'user: "wiki"', "securityGroup: web.name", "token: ci.fullId"])
    expect(code).toContain(part);
  await expectCompiles(stack, code);
  stack.setProgram(code);
  await stack.expectEmptyPreview();

  // `pulumi do` looks only among Pulumi's own plugins.
  await stack.run(inRoot("bin/pulumi-proxmox"), ["install-plugin"]);
  const list = async (...args) => JSON.parse((await stack.pulumi(["do", ...args])).stdout);
  expect(await list("proxmox:index:VirtualMachine", "list", "--pool", "default")).toEqual([{ id: "101", name: "db" }]);
});

import { field, identifier, int, list, matching, output, propertyString, text } from "../../fields";
import { resource } from "../../lifecycle";
import { type Pve, atLeast, url } from "../../pve";
import { cpuIdentityFields } from "../shared/cpu-fields";
import { onlineNodes } from "../shared/nodes";
import { collectionApi } from "./collection";

const SINCE = "9.2";
const PREFIX = "custom-";
const cpuOption = propertyString({ defaultKey: "cputype" });

const modelName = matching(
  /^(?!custom-)[a-zA-Z][\w-]{1,39}$/,
  `a name of 2 to 40 letters, digits, _ and -, starting with a letter and without the prefix "${PREFIX}"`,
);
const qemuModel = matching(
  /^(?!x86-64-v|custom-)[\w.-]+$/,
  `one of QEMU's own models, such as "EPYC-Milan" or "qemu64" (PVE's x86-64-v levels are not among them)`,
);

/** PVE deletes a model that is in use, and those VMs then lose their whole `cpu` option. */
async function vmsOfType(pve: Pve, cpuType: string): Promise<number[]> {
  const online = (await onlineNodes(pve)).map(({ node }) => node);
  const vms = (await pve.guests()).filter(({ type, node }) => type === "qemu" && online.includes(node));
  const found = vms.map(async ({ node, vmid }) => {
    const config = await pve.getIfExists<{ cpu?: string }>(url`/nodes/${node}/qemu/${vmid}/config`);
    return cpuOption.parse(config?.cpu ?? "").cputype === cpuType ? [vmid] : [];
  });
  return (await Promise.all(found)).flat().sort((a, b) => a - b);
}

export const cpuModel = resource("cluster:CpuModel", {
  description: "A CPU type of your own for VMs, with any of QEMU's flags. It is not deleted while a VM uses it.",
  example: `const model = new proxmox.cluster.CpuModel("avx", { reportedModel: "qemu64", flags: ["+avx", "+avx2"] });
new proxmox.VirtualMachine("db", { clone: { name: "debian-13" }, cpu: { type: model.cpuType } });`,
  importId: "avx",
  since: SINCE,
  fields: {
    name: identifier("cputype", `The model's name, without \`${PREFIX}\`.`, modelName),
    reportedModel: field("reported-model", qemuModel, "The model of QEMU that it starts from, and that guests see.", {
      required: true,
    }),
    flags: field(
      "flags",
      list(matching(/^[+-][\w.-]+$/, 'a flag with its sign, such as "+aes" or "-pcid"'), { unordered: true }),
      "Flags to add (`+`) or to take away (`-`).",
    ),
    ...cpuIdentityFields,
    guestPhysicalBits: field("guest-phys-bits", int(32, 64), "The address width that the firmware may use."),
    level: field("level", int(1, 2 ** 32 - 1), "The highest basic CPUID leaf."),
    cpuType: output("@type", text, "The `cpu.type` of a VM that uses it.", { always: true }),
  },
  api(pve) {
    const models = collectionApi(pve, "/cluster/qemu/custom-cpu-models", "cputype");
    const hasModels = async (): Promise<boolean> => atLeast((await pve.version()).version, SINCE);
    return {
      ...models,
      async read(key) {
        if (!(await hasModels())) return undefined;
        const model = await models.read(key);
        return model && { ...model, "@type": PREFIX + key.name };
      },
      async delete(key) {
        const vms = await vmsOfType(pve, PREFIX + key.name);
        if (vms.length === 0) return models.delete(key);
        throw new Error(
          `The CPU model ${key.name} is the cpu.type of VM ${vms.join(", ")}. Give each another type first; ` +
            "to keep the model, set the resource option retainOnDelete.",
        );
      },
      async list() {
        if (!(await hasModels())) return [];
        return (await models.list()).map(({ name }) => ({ name: name.slice(PREFIX.length) }));
      },
      review({ inputs: { name }, creating, plan, predict, warn }) {
        if (name !== undefined) predict("@type", PREFIX + name);
        if (!creating && plan.changes.length > 0)
          warn([], "A VM that runs with this model gets the change at its next start. Restart it before it migrates.");
      },
    };
  },
});

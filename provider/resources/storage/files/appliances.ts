import { type Pve, url } from "../../../pve";
import { isOnline, listNodes } from "../../shared/nodes";
import { InputProblem } from "../placement";

interface Appliance {
  package: string;
  version: string;
  template: string;
}

/** The file of a template of PVE's catalogue: the one named, or the newest of a package. */
export async function findAppliance(pve: Pve, wanted: string, node?: string): Promise<string> {
  const nodes = await listNodes(pve);
  const asked = nodes.find((entry) => entry.node === node) ?? nodes.find(isOnline);
  const catalogue = await pve.getStable<Appliance[]>(url`/nodes/${asked?.node ?? "localhost"}/aplinfo`);
  const [newest] = catalogue
    .filter((entry) => entry.template === wanted || entry.package === wanted)
    .sort((a, b) => b.version.localeCompare(a.version, "en", { numeric: true }));
  if (newest) return newest.template;

  const family = wanted.split(/[-_]/)[0] ?? "";
  const similar = [...new Set(catalogue.map((entry) => entry.package))]
    .filter((name) => name.startsWith(family))
    .sort();
  const choices = similar.length > 0 ? `It has ${similar.slice(0, 12).join(", ")}. ` : "";
  throw new InputProblem(
    "appliance",
    `is "${wanted}", which the node's catalogue lacks. ${choices}"pveam update" renews it, and "pveam available" lists it.`,
  );
}

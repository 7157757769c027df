import { matching, setting } from "../../../fields";
import { url } from "../../../pve";
import { InputProblem } from "../placement";
import { slotAt } from "./arrival";
import { deliverByTask } from "./fetching";
import { fileFields, fileKind } from "./kind";

const reference = matching(
  /^([a-zA-Z\d.-]+(:\d+)?\/)?[a-z\d]([a-z\d._/-]*[a-z\d])?:\w[\w.-]{0,127}$/,
  'an image with its tag, such as "docker.io/library/nginx:1.29" (PVE takes no digests)',
);

export const ociImage = fileKind("storage:OciImage", {
  description:
    "An image that a node pulls from an OCI registry, for a container's `osTemplate`. It is pulled once, even if its tag moves.",
  example:
    'new proxmox.storage.OciImage("nginx", { node: "pve1", storage: "local", reference: "docker.io/library/nginx:1.29" });',
  importId: "pve1/local:vztmpl/nginx.tar",
  since: "9.1",
  fields: { reference: setting(reference, "The image, with its registry and tag."), ...fileFields },
  sources: ["reference"],
  differences({ inputs, isStated }, _, before) {
    const isAnother = before.reference !== undefined && isStated("reference") && inputs.reference !== before.reference;
    return isAnother ? [{ path: "reference", replace: true }] : [];
  },
  isStale: () => false,
  naming(_, { name }, pulumiName) {
    if (name?.endsWith(".tar") === false) throw new InputProblem("name", `must end in .tar, as in "${name}.tar".`);
    return { content: "vztmpl", names: [name ?? pulumiName.replace(/(\.tar)?$/, ".tar")] };
  },
  async transfer({ pve }, { inputs: { reference } }, to) {
    const slot = slotAt(to, to.content, to.names[0] ?? "");
    const path = url`/nodes/${slot.node}/storage/${slot.storage}/oci-registry-pull`;
    const params = { reference, filename: slot.name.replace(/\.tar$/, "") };
    await deliverByTask(pve, slot, to.overwrite, () =>
      pve.task("POST", path, params, { label: `pulling ${reference}`, stopOnAbort: true }),
    );
    return slot;
  },
});

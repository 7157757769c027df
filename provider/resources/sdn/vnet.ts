import { field, flag, identifier, int, matching } from "../../fields";
import { resource } from "../../lifecycle";
import { shortName } from "./fields";
import { sectionApi } from "./staged";

const alias = matching(
  /^[(-_a-z ]{0,256}$/,
  "at most 256 ASCII letters, digits, spaces and ( ) * + , - . / : ; = ? @ _",
);

export const vnet = resource("sdn:Vnet", {
  description: "A virtual network in a zone. Guests use its name as their `bridge`. Changes apply themselves.",
  example: `new proxmox.sdn.Vnet("web", { zone: "office", tag: 20 });`,
  importId: "web",
  fields: {
    name: identifier("vnet", "The vnet's name.", shortName),
    zone: field("zone", shortName, "Its zone. PVE moves a vnet only while it has no subnets.", { required: true }),
    tag: field("tag", int(1, 16_777_215), "Its VLAN tag or VXLAN id. A simple zone takes none."),
    alias: field("alias", alias, "A longer name, shown in PVE."),
    vlanAware: field("vlanaware", flag, "Let guests use VLANs inside it. It can then have no subnets.", {
      absent: false,
    }),
    isolatePorts: field("isolate-ports", flag, "Keep its guests on one node from reaching one another.", {
      absent: false,
    }),
  },
  api: (_, context) => sectionApi(context, { noun: "vnet", type: "vnet" }),
});

import { containerFields } from "../../provider/resources/container/fields";
import { optionCoverageTest } from "../support/option-coverage";

optionCoverageTest("lxc", containerFields, {
  "PVE's bookkeeping": /^(digest|lock)$/,
  "parameters of a write": /^(node|vmid|delete|revert)$/,
  "raw lines, which the API cannot write; idMaps are among them": /^lxc$/,
  "always veth": /^net\.type$/,
  "the output unusedDisks": /^unused\.volume$/,
  "the group startup; the schema does not name its parts": /^startup$/,
});

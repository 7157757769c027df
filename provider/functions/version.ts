import { output, text } from "../fields";
import { defineFunction } from "../lifecycle";

export const getVersion = defineFunction("index:getVersion", {
  description: "The version of PVE that the endpoint runs.",
  example: "export const version = proxmox.getVersionOutput().version;",
  args: {},
  result: {
    version: output("version", text, "In full: `9.2.11`.", { always: true }),
    release: output("release", text, "Major and minor: `9.2`.", { always: true }),
    repositoryId: output("repoid", text, "The commit that it was built from.", { always: true }),
  },
  async run({ pve }) {
    const { version, release, repoid } = await pve.version();
    return { version, release, repositoryId: repoid };
  },
});

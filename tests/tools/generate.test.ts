import { publicationAt } from "../../provider/repository";
import { packageSchema } from "../../provider/schema";
import { toPcl } from "../../tools/generate/pcl";

describe("the repository's address", () => {
  const schemaAt = (address?) => packageSchema({ published: publicationAt(address) });

  test("while it is not set, nothing names a host", () => {
    expect(schemaAt()).toMatchObject({
      repository: undefined,
      pluginDownloadURL: undefined,
      language: { go: { importBasePath: "pulumi-proxmox/sdk/go/proxmox" } },
    });
  });

  test.each([
    ["git+https://github.com/OWNER/NAME.git", "github.com", "github://api.github.com/OWNER/NAME"],
    ["https://example.com/OWNER/NAME/", "example.com", "https://example.com/OWNER/NAME/releases/download/v${VERSION}"],
  ])("%s gives the download server and the Go path", (address, host, pluginDownloadURL) => {
    expect(schemaAt(address)).toMatchObject({
      repository: `https://${host}/OWNER/NAME`,
      pluginDownloadURL,
      language: { go: { importBasePath: `${host}/OWNER/NAME/sdk/go/proxmox` } },
    });
  });

  test("another form is refused", () => {
    expect(() => publicationAt("git@example.com:OWNER/NAME")).toThrow("must be https://HOST/OWNER/NAME");
  });
});

describe("an example", () => {
  test("becomes PCL, with its configuration, references and text", () => {
    const pcl = toPcl(`
      const web = new proxmox.VirtualMachine("web", { description: "\${HOME}", tags: ["a"] }, { protect: true });
      new proxmox.ha.Guest("web", { vmId: web.vmId, comment: new pulumi.Config().requireSecret("note") });
      export const mac = web.networks.apply((cards) => cards.net0.macAddress);`);
    expect(pcl.replace(/\s+/g, " ").trim()).toBe(
      'config "note" "string" { secret = true } ' +
        'resource "web" "proxmox:index:VirtualMachine" { __logicalName = "web" description = "$${HOME}" tags = ["a"] options { protect = true } } ' +
        'resource "web2" "proxmox:ha:Guest" { __logicalName = "web" vmId = web.vmId comment = note } ' +
        'output "mac" { value = web.networks.net0.macAddress }',
    );
  });

  test("that has no counterpart is refused, and not mistranslated", () => {
    expect(() => toPcl('new proxmox.Pool("a", { comment: "a".repeat(2) });')).toThrow('""a".repeat(2)" has no');
  });

  test("is in the schema in four languages", () => {
    const { description } = packageSchema()["resources"]["proxmox:index:Pool"];
    expect(description.match(/(?<=^```)\w+/gm)).toEqual(["typescript", "go", "python", "yaml", "sh"]);
  });
});

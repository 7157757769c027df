import { gzipSync } from "node:zlib";
import { findGuest } from "../../simulator/guests/store";
import { dataOf, storagesOf, volumesOf } from "../../simulator/storage";
import { appliancesOf } from "../../simulator/storage/catalog-routes";
import { useSimulator } from "../support/simulator";
import { Stack, declare, ref, secret } from "../support/stack";
import { digest, packed, qcow2Image, rawImage, stored, useWeb, volumeIds } from "./web";

const sim = useSimulator();
const web = useWeb();
let stack: Stack;
beforeEach(() => void (stack = new Stack(sim())));

const image = (inputs: object) => ({ image: declare("storage:Download", inputs) });
const editOnNode = (volid: string) => volumesOf(sim().cluster).add("pve1", volid, { data: dataOf("customised") });

async function importedData(volid: string) {
  await sim().api.post("/nodes/pve1/qemu", { vmid: 500, scsi0: `data:0,import-from=${volid}` });
  return stored(sim(), String(findGuest(sim().cluster, 500).config.scsi0).split(",")[0]).id;
}

describe("disk images become importable", () => {
  test("an .img in qcow2 format is fetched once, by the node", async () => {
    await stack.up(image({ url: web.serve("noble.img", qcow2Image()) }));
    expect(stack.outputs("image")).toMatchObject({
      volumeId: "local:import/image.qcow2",
      node: "pve1",
      content: "import",
    });
    expect(web.requests).toEqual(["GET /noble.img"]);
    expect(stack.writes()).toEqual(["POST /nodes/pve1/storage/local/download-url"]);
    expect(await importedData("local:import/image.qcow2")).toBe(digest(qcow2Image()));
  });

  test("an .img in raw format gets a raw name", async () => {
    await stack.up(image({ url: web.serve("plain.img", rawImage) }));
    expect(await importedData(stack.outputs("image").volumeId)).toBe(digest(rawImage));
    expect(stored(sim(), "local:import/image.qcow2")).toBeUndefined();
  });

  test.each(["gz", "xz", "zst", "bz2"])(
    "a raw image packed with %s passes through the provider",
    async (compression) => {
      const url = web.serve(`disk.img.${compression}`, packed(compression));
      await stack.up(image({ url, checksum: digest(packed(compression), "sha512") }));
      expect(stack.writes()).toEqual(["POST /nodes/pve1/storage/local/upload"]);
      expect(await importedData("local:import/image.raw")).toBe(digest(rawImage));
    },
  );

  test("a packed qcow2 image is never stored under a raw name", async () => {
    const url = web.serve("cloud.img.gz", gzipSync(qcow2Image()));
    await expect(stack.apply(image({ url, name: "cloud.raw" }))).rejects.toThrow("Set a name that ends in .qcow2");
    await stack.up(image({ url }));
    expect(stored(sim(), "local:import/image.qcow2").id).toBe(digest(qcow2Image()));
  });

  test("the provider follows redirects", async () => {
    const location = web.serve("blob", packed("xz"));
    await stack.up(
      image({ url: web.serve("latest.raw.xz", (_, response) => response.writeHead(302, { location }).end()) }),
    );
    expect(stored(sim(), "local:import/image.raw").id).toBe(digest(rawImage));
  });
});

const withVm = (inputs: object) => ({
  ...image(inputs),
  vm: declare("VirtualMachine", { started: false, cdroms: { ide2: { file: ref("image", "volumeId") } } }),
});

test("a compressed ISO with a checksum is downloaded once, though the stored size differs from the served one", async () => {
  const program = withVm({
    url: web.serve("firewall.iso.bz2", packed("bz2")),
    checksum: digest(packed("bz2")),
    overwrite: true,
  });
  const { preview } = await stack.up(program);
  expect(preview.outputs("image").volumeId).toBe("local:iso/image.iso");
  await stack.refresh();
  expect((await stack.up(program)).steps).toEqual({});
  expect(web.requests).toEqual(["GET /firewall.iso.bz2"]);
  expect(stack.writes().filter((line) => line.includes("/storage/"))).toEqual([
    "POST /nodes/pve1/storage/local/download-url",
  ]);
  expect(stored(sim(), "local:iso/image.iso").id).toBe(digest(rawImage));
});

test("a file that was customised on the node stays, until overwrite is set", async () => {
  const url = web.serve("a.iso", "original");
  await stack.up(withVm({ url }));
  editOnNode("local:iso/image.iso");
  await stack.refresh();
  expect((await stack.up()).steps).toEqual({});
  expect(stored(sim(), "local:iso/image.iso").id).toBe(digest("customised"));

  const { preview } = await stack.up(withVm({ url, overwrite: true }));
  expect(preview.steps.vm?.op).not.toBe("replace");
  expect(preview.warnings.join()).toContain("the change that was made to it on the node is lost");
  expect(stored(sim(), "local:iso/image.iso").id).toBe(digest("original"));
});

test("another URL replaces the file, but another mirror of one checksum does not", async () => {
  await stack.up(image({ url: web.serve("1.iso", "one") }));
  const checksum = digest("two");
  expect((await stack.up(image({ url: web.serve("2.iso", "two"), checksum }))).steps.image.op).toBe("replace");
  expect(
    (await stack.up(image({ url: web.serve("mirror.iso", "two"), checksum: `SHA256:${checksum}` }))).steps.image.op,
  ).toBe("update");
  expect(web.requests.filter((line) => line.startsWith("GET"))).toEqual(["GET /1.iso", "GET /2.iso"]);
  expect(stored(sim(), "local:iso/image.iso").id).toBe(checksum);
});

test("a mistyped URL is refused before the file that it would replace is deleted", async () => {
  await stack.up(image({ url: web.serve("1.iso", "one") }));
  await expect(stack.preview(image({ url: web.serve("typo.iso") }))).rejects.toThrow(
    /url cannot be fetched by pve1 \(404/,
  );
});

describe.each([
  ["the node", "a.raw", rawImage],
  ["the provider", "a.raw.xz", packed("xz")],
])("fetched by %s", (_, name, bytes) => {
  async function expectFailure(inputs: object, message: RegExp) {
    const before = volumeIds(sim());
    await expect(stack.apply(image(inputs))).rejects.toThrow(message);
    expect(volumeIds(sim())).toEqual(before);
    expect(stack.state).toEqual({});
  }

  test("a wrong checksum leaves nothing, and shows the right one", () =>
    expectFailure(
      { url: web.serve(name, bytes), checksum: "0".repeat(32) },
      new RegExp(`is ${digest(bytes, "md5")}, not the declared one`),
    ));

  test("a 404 leaves nothing", () => expectFailure({ url: web.serve(name) }, /404[^]*Check the URL/));

  test("a connection that breaks leaves nothing", () => {
    const url = web.serve(name, (_, response) =>
      response.writeHead(200, { "Content-Length": 5000 }).write("part", () => response.destroy()),
    );
    return expectFailure({ url }, /Check the URL/);
  });

  test("a full storage leaves nothing", () => {
    storagesOf(sim().cluster).get("local").capacity = 1000;
    return expectFailure({ url: web.serve(name, bytes) }, /room|No space/);
  });

  test("a stranger's file is replaced only with overwrite", async () => {
    editOnNode("local:import/image.raw");
    await expectFailure({ url: web.serve(name, bytes) }, /import: "pve1\/local:import\/image.raw".*overwrite: true/);
    await expectFailure({ url: web.serve(name), overwrite: true }, /404/);
    expect(stored(sim(), "local:import/image.raw").id).toBe(digest("customised"));
    await stack.up(image({ url: web.serve(name, bytes), overwrite: true }));
    expect(stored(sim(), "local:import/image.raw").id).toBe(digest(rawImage));
  });

  test("a lost reply does not lose the file", async () => {
    const fault = sim().faults.inject({ kind: "lost-after", match: /^POST .*(upload|download-url)/ });
    await stack.up(image({ url: web.serve(name, bytes) }));
    expect(fault.struck).toBe(1);
    expect(stack.writes()).toHaveLength(1);
    expect(stored(sim(), "local:import/image.raw").id).toBe(digest(rawImage));
  });

  test("a secret URL stays out of errors", async () => {
    const error = await stack.apply(image({ url: secret(`${web.serve(name)}?token=hunter2`) })).catch(String);
    expect(error).toContain("404");
    expect(error).not.toContain("hunter2");
  });
});

test("a cancelled download is stopped, and leaves nothing", async () => {
  const before = volumeIds(sim());
  let cancel: () => void;
  stack.onStatus = (_, run) => void (cancel = () => run.provider.cancel());
  const url = web.serve("slow.iso", (_, response) =>
    response.writeHead(200).write("part", () => setTimeout(() => cancel(), 20)),
  );
  await expect(stack.apply(image({ url }))).rejects.toThrow("Cancelled");
  expect(sim().cluster.tasks.running()).toEqual([]);
  expect(volumeIds(sim())).toEqual(before);
});

test("an appliance is taken at its newest, and stays when the catalogue moves on", async () => {
  const catalogue = appliancesOf(sim().cluster);
  const publish = (version: string) =>
    catalogue.push({
      package: "debian-13-standard",
      version,
      os: "debian-13",
      template: `debian-13-standard_${version}_amd64.tar.zst`,
    });
  publish("13.10-1");
  publish("13.9-1");
  await stack.up(image({ appliance: "debian-13-standard" }));
  expect(stored(sim(), "local:vztmpl/debian-13-standard_13.10-1_amd64.tar.zst")).toBeDefined();
  publish("13.11-1");
  await stack.expectSettled();

  await stack.up(image({ appliance: "debian-12-standard" }));
  expect(volumeIds(sim()).filter((id) => id.includes("standard"))).toEqual([
    "pve1/local:vztmpl/debian-12-standard_12.12-1_amd64.tar.zst",
  ]);
});

test.each([
  [{}, "A new file needs url or appliance"],
  [{ url: "ftp://example.com/a.iso" }, "url must be an http:// or https:// URL"],
  [{ url: "https://example.com/a.iso", appliance: "debian-13-standard" }, "appliance cannot stand beside url"],
  [{ url: "https://example.com/latest" }, "content is required"],
  [{ url: "https://example.com/a.img", name: "a.img" }, "Omit it to have the right ending chosen"],
  [{ url: "https://example.com/a.iso", name: "a b.iso" }, "as PVE rewrites any other"],
  [{ url: "https://example.com/a.iso", checksum: "abc" }, "checksum must be a whole"],
  [{ url: "https://example.com/a.raw.lzo" }, "only PVE can unpack"],
  [
    { url: "https://example.com/a.iso", storage: "data" },
    'does not hold "iso" content (only images, rootdir). Use one of: local.',
  ],
  [{ url: "https://example.com/a.iso", node: "pve9" }, "which the cluster lacks. Use one of: pve1."],
  [{ appliance: "debian-14-standard" }, "It has debian-12-standard, debian-13-standard."],
])("the preview refuses %j", (inputs, message) => expect(stack.preview(image(inputs))).rejects.toThrow(message));

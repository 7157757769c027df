import { verify } from "unixcrypt";
import { parse } from "yaml";
import { dataProblem } from "../../provider/resources/vm/nocloud/data";
import { buildSeed, seedImage } from "../../provider/resources/vm/nocloud/seed";
import { bare, full, key } from "./guest-settings";

const read = (seed, file) => parse(seed.files[file], { version: "1.1" });

describe("checking inline data", () => {
  test.each([
    ["userData", "#cloud-config\npackages:\n  - git\n bad: 1\n", /line 4, column/],
    ["userData", "\uFEFF#cloud-config\r\na: 1\r\n\tb: 2\r\n", /line [23], column/],
    ["vendorData", "#cloud-config\nruncmd: []\nruncmd: []\n", /line 3, column 1: Map keys must be unique/],
    ["userData", "#cloud-config\na: 1\n---\nb: 2\n", /line 3.*second document/],
    ["userData", "#cloud-config\npassword: *hunter2\n", /line 2, column 11: this alias has no anchor/],
    ["userData", "apt-get install git\n", /line 1.*A script must start with a #! line/],
    ["userData", "```yaml\npackages: [git]\n```\n", /line 1.*Markdown fence/],
    ["userData", "a: 1\ntimezone:\u00a0UTC\nb: 2\n", /line 2, column 10: replace this no-break/],
    ["userData", "apt:\n\u00a0\u00a0proxy: x\n", /line 2, column 1: replace this no-break/],
    ["userData", "a: 1\n\uFEFFb: 2\n", /line 2, column 1: replace this no-break or invisible/],
    ["userData", "a: |\n  x\u2028y\n", /line 2.*line separator/],
    ["userData", "a: 1\npassword: !hunter2\n", /line 2.*quote a value that starts with !/],
    ["userData", "runcmd:\n  - ! grep -q x /f\n", /line 2.*quote a value that starts with !/],
    ["userData", "a: &x.y 1\n", /line 1.*an anchor takes/],
    ["userData", "hostname: {{ v1.instance_id }}\n", /line 1.*## template: jinja/],
    ["userData", "runcmd:\n  - date\n  - echo done: yes\n", /command 2 of runcmd.*Quote/],
    ["userData", Buffer.from("\uFEFF#!/bin/sh\n", "utf16le").toString(), /line 1.*as UTF-8/],
    ["userData", Buffer.from("a: 1\nb: café\n", "latin1").toString(), /line 2.*as UTF-8/],
    ["metaData", "- one\n", /line 1.*key: value/],
    ["networkData", "ethernets: {}\n", /needs `version: 1` or `version: 2`/],
  ])("%s %j is refused with its place", async (field, text, expected) => {
    expect(await dataProblem(field, text)).toMatch(expected);
  });

  test.each(['a: "x" hunter2\n', "a: |hunter2\n", "a: *hunter2\n", "a: [1]]hunter2\n"])(
    "the error for %j does not quote it",
    async (text) => {
      const problem = await dataProblem("userData", text);
      expect(problem).toMatch(/line 1/);
      expect(problem).not.toContain("hunter2");
    },
  );

  test.each([
    ["userData", ""],
    ["userData", "a: 5\u00a0km\nb: |\n  \u00a0note:\u00a0x\nc: !!binary aGk=\nruncmd:\n"],
    ["userData", "packages: [\n  git,\n]\n"],
    ["userData", "#!/bin/sh\necho: [\n"],
    ["userData", "## template: jinja\n#cloud-config\n{% if x %}\n"],
    ["userData", 'Content-Type: multipart/mixed; boundary="b"\nMIME-Version: 1.0\n\n--b\n'],
    ["networkData", "network:\n  version: 2\n"],
    ["networkData", "config: disabled\n"],
    ["metaData", '{"instance-id": "a"}'],
  ])("%s %j is accepted", async (field, text) => {
    expect(await dataProblem(field, text)).toBeUndefined();
  });
});

describe("merging with the VM's settings", () => {
  const userData = "#cloud-config\npackages: [git]\nssh_authorized_keys:\n  - ssh-rsa AAAAOwn\n";

  test("user data gains the user, keys, hostname and a hashed password", async () => {
    const seed = await buildSeed({ userData }, full);
    const config = read(seed, "user-data");
    expect(config).toMatchObject({
      packages: ["git"],
      user: { name: "ops" },
      hostname: "web",
      fqdn: "web.example.com",
      ssh_authorized_keys: ["ssh-rsa AAAAOwn", key],
      package_upgrade: true,
    });
    expect(verify("pässword", config.password)).toBe(true);
    expect(seed.warnings).toEqual([]);
  });

  test.each([
    ["a byte-order mark and Windows line ends", `\uFEFF${userData.replaceAll("\n", "\r\n")}`],
    ["no header", userData.replace("#cloud-config\n", "")],
    ["the indentation of a template literal", `\n${userData}`.replaceAll("\n", "\n    ")],
    ["a document marker", userData.replace("\n", "\n---\n")],
    ["JSON", JSON.stringify(parse(userData))],
  ])("%s means the same", async (_, variant) => {
    const seed = await buildSeed({ userData: variant }, full);
    expect(seed.files["user-data"]).toMatch(/^#cloud-config\n[^\r]*$/);
    expect(read(seed, "user-data")).toEqual(read(await buildSeed({ userData }, full), "user-data"));
  });

  test("scalars keep their spelling, and ours stay strings", async () => {
    const own = 'a: 0644\nb: "0644"\nc: yes\nd: "no"\ne: 1.10\nf: !!binary aGk=\ng: &x { h: 1 }\ni:\n  <<: *x\nj:\n';
    const seed = await buildSeed({ userData: own }, { ...bare, name: "007", user: "no" });
    expect(seed.files["user-data"]).toContain(own);
    expect(read(seed, "user-data")).toMatchObject({ hostname: "007", user: { name: "no" }, manage_etc_hosts: true });
  });

  test("the user's own hostname is not overridden by our fqdn", async () => {
    const config = read(await buildSeed({ userData: "hostname: other\n" }, full), "user-data");
    expect([config.hostname, config.fqdn]).toEqual(["other", undefined]);
  });

  test("a script stays as it is, and the settings go into the vendor data", async () => {
    const seed = await buildSeed({ userData: "\n#!/bin/sh\r\necho hi\r\n", vendorData: "packages: [git]" }, full);
    expect(seed.files["user-data"]).toBe("#!/bin/sh\necho hi\n");
    expect(read(seed, "vendor-data")).toMatchObject({ packages: ["git"], ssh_authorized_keys: [key] });
  });

  test("without addresses there is no network configuration, unless DNS needs one", async () => {
    expect((await buildSeed({ userData }, bare)).files).not.toHaveProperty("network-config");
    expect(read(await buildSeed({ userData }, { ...bare, dns: full.dns }), "network-config").config).toEqual([
      { type: "physical", name: "eth0", mac_address: "52:54:00:12:34:56", subnets: [{ type: "dhcp4" }] },
      { type: "nameserver", address: ["192.0.2.53"], search: ["example.com"] },
    ]);
  });

  test("addresses without DNS servers get the node's", async () => {
    const seed = await buildSeed({ userData }, { ...full, dns: bare.dns, nodeDns: full.dns });
    expect(read(seed, "network-config").config.at(-1).address).toEqual(["192.0.2.53"]);
  });

  test.each([
    [{ userData: "user: other" }, full, /cloudInit.user is not used/],
    [{ userData: "password: other" }, full, /cloudInit.password is not used/],
    [{ userData: "users: [{ name: me }]" }, { ...bare, sshKeys: [key] }, /Add `default`/],
    [
      { networkData: "version: 2" },
      full,
      /replaces cloudInit.ipConfig.net0 and cloudInit.ipConfig.net2 and the VM's DNS/,
    ],
    [{ userData }, { ...bare, hiddenPassword: true }, /Declare cloudInit.password/],
    [{ userData }, { ...bare, snippets: ["vendor"] }, /Put its text in cloudInit.vendorData/],
    [{ userData }, { ...bare, windows: true }, /Cloudbase-Init/],
    [{ userData: "#!/bin/sh", vendorData: "MIME-Version: 1.0\n" }, full, /left out of the cloud-init image/],
  ])("what cannot be carried over gets a warning: %j", async (data, settings, warning) => {
    expect((await buildSeed(data, settings)).warnings).toEqual([expect.stringMatching(warning)]);
  });

  test("the same data gives the same image, and other data another instance unless its id is fixed", async () => {
    const instance = async (data) => read(await buildSeed(data, full), "meta-data")["instance-id"];
    const images = [seedImage(await buildSeed({ userData }, full)), seedImage(await buildSeed({ userData }, full))];
    expect(images[0].equals(images[1])).toBe(true);
    expect(await instance({ userData })).not.toBe(await instance({ userData: "packages: [vim]" }));
    expect(await instance({ userData, metaData: "instance-id: fixed" })).toBe("fixed");
  });
});

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildSeed, seedImage } from "../../provider/resources/vm/nocloud/seed";
import { describeWith, findProgram, runProgram } from "../support/debian-programs";
import { full } from "./guest-settings";

const folder = mkdtempSync(join(tmpdir(), "nocloud-"));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const userData = `\uFEFF#cloud-config\r\nwrite_files:\r\n  - path: /etc/motd\r\n    content: ${"ü".repeat(3000)}\r\n`;

describeWith(["isoinfo", "isovfy", "blkid"], "the image, read by other programs", () => {
  test("is a sound ISO labelled cidata that holds each file byte for byte", async () => {
    const seed = await buildSeed({ userData }, full);
    const image = saved("seed.iso", seedImage(seed));
    expect(runProgram("isovfy", "-i", image)).toContain("No errors found");
    expect(runProgram("blkid", "-p", "-o", "export", image)).toMatch(/^LABEL=cidata$.*^TYPE=iso9660$/ms);
    const names = runProgram("isoinfo", "-J", "-f", "-i", image).trim().split("\n");
    expect(names).toEqual(["/meta-data", "/network-config", "/user-data", "/vendor-data"]);
    for (const name of names) {
      expect(runProgram("isoinfo", "-J", "-x", name, "-i", image)).toBe(seed.files[name.slice(1)]);
    }
  });
});

// Only subcommands and modules that read the files they are given are run: nothing looks for a data source.
describeWith(["cloud-init"], "the files, read by cloud-init", () => {
  const schema = (text) => runProgram("cloud-init", "schema", "--config-file", saved("user-data", text));

  const interpreter = () => readFileSync(findProgram("cloud-init"), "utf8").match(/^#!\s*(\S+)/)[1];
  const python = (script, file) => runProgram(interpreter(), "-c", script, file);

  test("YAML that its own parser would reject arrives in a form that it reads", async () => {
    const vendorData =
      "a:\tb\t# c\n\t\nc: x\ty\nd: [http://h/?q=1, ::1]\ne: =\nf: \x1b[0m\ng: &g { h: 0644 }\ni: { <<: *g }\n";
    const load = `
import json, sys
from cloudinit.util import load_yaml
print(json.dumps(load_yaml(open(sys.argv[1]).read())))`;
    const read = (text) => JSON.parse(python(load, saved("vendor-data", text)));
    expect(read(vendorData)).toBeNull();
    expect(read((await buildSeed({ vendorData }, full)).files["vendor-data"])).toEqual({
      a: "b",
      c: "x\ty",
      d: ["http://h/?q=1", "::1"],
      e: "=",
      f: "\x1b[0m",
      g: { h: 0o644 },
      i: { h: 0o644 },
    });
  });

  test("merged user data fits its schema, which does refuse a wrong key", async () => {
    expect(schema((await buildSeed({ userData }, full)).files["user-data"])).toContain("Valid cloud-config");
    expect(() => schema("#cloud-config\npackages: 1\n")).toThrow(/packages/);
  });

  test("the network configuration renders with every address", async () => {
    const config = saved("network-config", (await buildSeed({ userData }, full)).files["network-config"]);
    const options = ["--kind", "yaml", "--distro", "debian", "--output-kind", "eni", "--directory", folder];
    runProgram("cloud-init", "devel", "net-convert", "--network-data", config, ...options);
    const rendered = readFileSync(join(folder, "etc/network/interfaces.d/50-cloud-init"), "utf8");
    const lines = ["address 192.0.2.5/24", "gateway 2001:db8::1", "eth2 inet dhcp", "dns-nameservers 192.0.2.53"];
    for (const line of lines) expect(rendered).toContain(line);
  });

  test("a vendor script beside a user script is split into the settings and the script", async () => {
    const seed = await buildSeed({ userData: "#!/bin/sh\n", vendorData: "#!/bin/sh\necho 'a: b'\n" }, full);
    const split = `
import json, sys
from cloudinit.user_data import UserDataProcessor
parts = UserDataProcessor(None).process(open(sys.argv[1]).read()).get_payload()
print(json.dumps([[part.get_content_type(), part.get_payload()] for part in parts]))`;

    expect(JSON.parse(python(split, saved("vendor-data", seed.files["vendor-data"])))).toEqual([
      ["text/cloud-config", expect.stringContaining("name: ops")],
      ["text/x-shellscript", "#!/bin/sh\necho 'a: b'\n"],
    ]);
  });
});

import { useStack } from "../support/stack";
import { OTHER_SSH_KEY, SSH_KEY, configOf, vm } from "../support/vms";

const setUp = useStack();
const having = (sshKeys) => ({
  web: vm({ vmId: 100, started: false, cloudInit: { sshKeys, drive: { storage: "data" } } }),
});
const storedKeys = (sim) => decodeURIComponent(configOf(sim).sshkeys).trimEnd().split("\n");

test("however an authorized_keys file was saved, it gives the same keys and no diff", async () => {
  const { sim, stack } = setUp();
  await stack.up(having(`\ufeff# Admins\r\n${SSH_KEY}\r\n\r\n  ${OTHER_SSH_KEY}  \r\n`));
  expect(storedKeys(sim)).toEqual([SSH_KEY, OTHER_SSH_KEY]);
  for (const file of [
    `${SSH_KEY}\n${OTHER_SSH_KEY}`,
    `${OTHER_SSH_KEY}\r${SSH_KEY}\r`,
    `${SSH_KEY.replace(" ", "\u00a0")}\n${OTHER_SSH_KEY}\n${OTHER_SSH_KEY}\n\n`,
  ]) {
    expect((await stack.preview(having(file))).steps).toEqual({});
  }
});

test("options and comments of any text survive", async () => {
  const { sim, stack } = setUp();
  const key = `from="192.0.2.0/24,198.51.100.7",command="echo 100%" ${SSH_KEY} Zoë's (work) key! *`;
  await stack.up(having(key));
  expect(storedKeys(sim)).toEqual([key]);
});

test.each([
  ["~/.ssh/id_ed25519.pub", /line 1. It takes the text of the file, not its path/],
  [`${SSH_KEY}\n${SSH_KEY.slice(0, 50)}\n${SSH_KEY.slice(50)}`, /no whole public key on line 2, 3/],
  ["-----BEGIN OPENSSH PRIVATE KEY-----\ncanary", /^(?!.*canary).*holds a private key/s],
  ["---- BEGIN SSH2 PUBLIC KEY ----", /ssh-keygen -i/],
  [Buffer.from(SSH_KEY, "utf16le").toString(), /UTF-16/],
  [[SSH_KEY], /join a list with line breaks/],
])("%j is refused with its cause", async (file, error) => {
  await expect(setUp().stack.preview(having(file))).rejects.toThrow(error);
});

export const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDeclared ops: laptop #1";

export const bare = {
  name: "web",
  identity: "100",
  sshKeys: [],
  upgrade: false,
  nics: [{ index: 0, macAddress: "52:54:00:12:34:56" }],
  dns: { servers: [], searchDomains: [] },
  snippets: [],
};

export const full = {
  ...bare,
  user: "ops",
  password: "pässword",
  sshKeys: [key],
  upgrade: true,
  nics: [
    { ...bare.nics[0], ipv4: "192.0.2.5/24", gateway4: "192.0.2.1", ipv6: "2001:db8::5/64", gateway6: "2001:db8::1" },
    { index: 2, macAddress: "BC:24:11:00:00:02", ipv4: "dhcp", ipv6: "auto" },
  ],
  dns: { servers: ["192.0.2.53"], searchDomains: ["example.com"] },
};

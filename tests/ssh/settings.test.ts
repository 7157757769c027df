import { nodeAddress, requireSsh, sshSettingsFromEnvironment } from "../../provider/ssh";

test("settings hold only the variables that are set", () => {
  const env = {
    PROXMOX_VE_SSH_USERNAME: "",
    PROXMOX_VE_SSH_AGENT: "True",
    PROXMOX_VE_SSH_PASSWORD: " spaced ",
    PROXMOX_VE_SSH_PORT: "2222",
    PROXMOX_VE_SSH_HOST_KEYS: "SHA256:a SHA256:b, ssh-ed25519 AAAA",
    PROXMOX_VE_SSH_NODES: "pve1 = 192.0.2.10, pve2=[2001:db8::2]:22",
  };
  expect(sshSettingsFromEnvironment(env)).toStrictEqual({
    agent: true,
    password: " spaced ",
    port: 2222,
    hostKeys: ["SHA256:a", "SHA256:b", "ssh-ed25519 AAAA"],
    nodes: { pve1: "192.0.2.10", pve2: "[2001:db8::2]:22" },
  });
});

test.each([
  ["PROXMOX_VE_SSH_AGENT", "maybe"],
  ["PROXMOX_VE_SSH_PORT", "70000"],
  ["PROXMOX_VE_SSH_NODES", "192.0.2.10"],
])("a bad %s is named", (name, value) => {
  expect(() => sshSettingsFromEnvironment({ [name]: value })).toThrow(name);
});

test("without a login, the error names the alternative", () => {
  expect(() => requireSsh({ username: "root" }, "upload snippets", "Use userData.")).toThrow(
    /cannot upload snippets.*ssh\.agent.*Use userData\.$/,
  );
});

test("a node's address is the declared one, or else the cluster's", async () => {
  const pve = { getStable: async () => [{ type: "node", name: "pve1", ip: "192.0.2.10" }] };
  const settings = { port: 2200, nodes: { pve2: "2001:db8::2", pve3: "pve3.example.com:22", pve4: "ssh://x" } };
  expect(await nodeAddress(pve, settings, "pve1")).toEqual({ host: "192.0.2.10", port: 2200 });
  expect(await nodeAddress(pve, settings, "pve2")).toEqual({ host: "2001:db8::2", port: 2200 });
  expect(await nodeAddress(pve, settings, "pve3")).toEqual({ host: "pve3.example.com", port: 22 });
  await expect(nodeAddress(pve, settings, "pve4")).rejects.toThrow("ssh.nodes.pve4 must be a host");
  await expect(nodeAddress(pve, settings, "pve5")).rejects.toThrow("no address for node pve5");
});

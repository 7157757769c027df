import { installationOf } from "../../simulator/lxc";
import { serveSsh } from "../../simulator/ssh";
import { container, diskVolumes, guestOf, publicKey } from "./support";
import type { Scenario } from "../support/scenario";

const afterDestroy = (simulator) => expect([guestOf(simulator), diskVolumes(simulator)]).toEqual([undefined, []]);

const everyday = {
  description: "Résolveur: a, b\n\n# two",
  tags: ["Web", "app"],
  onBoot: true,
  startup: { order: 2, upDelay: "1m" },
  cpu: { cores: 2, limit: 1.5, units: 200 },
  memory: { size: "1G", swap: "0M" },
  rootfs: { storage: "data", size: "6G", mountOptions: ["noatime", "discard"], acl: true },
  mountPoints: { mp0: { storage: "data2", size: "1.5G", path: "/srv/a b", backup: true } },
  networks: {
    net0: { bridge: "vmbr0", ipv4: "192.0.2.50/24", gateway4: "192.0.2.1", vlan: 10, firewall: true, rate: 1.5 },
    net3: { bridge: "vmbr1", ipv6: "2001:DB8:0::5/64", mtu: 1400, trunks: [20, 10], macAddress: "bc:24:11:00:00:0a" },
  },
  dnsServers: ["192.0.2.53", "2001:db8::53"],
  searchDomains: ["example.com"],
  timezone: "Europe/Vienna",
  console: { mode: "shell", ttys: 1 },
  password: "correct horse",
  sshKeys: `\uFEFF${publicKey}\r\n`,
};

const withToken = (pve): Scenario => ({
  name: `a container's everyday options, with a token, on PVE ${pve}`,
  simulator: { pve },
  stages: [
    {
      program: { web: container(everyday) },
      check(simulator, stack) {
        const guest = guestOf(simulator);
        expect(guest.config).toMatchObject({
          hostname: "web",
          unprivileged: "1",
          features: "nesting=1",
          tags: "app;web",
          rootfs: expect.stringContaining("size=6G"),
          mp0: "data2:100/vm-100-disk-0.raw,mp=/srv/a b,backup=1,size=1536M",
          net3: expect.stringMatching(/^name=eth3,bridge=vmbr1/),
        });
        expect(installationOf(simulator.cluster, guest)).toMatchObject({
          password: "correct horse",
          sshKeys: `${publicKey}\n`,
        });
        expect(stack.outputs("web")).toMatchObject({ started: true, ipv4Address: "192.0.2.50", osType: "debian" });
        expect(stack.plainState()).not.toContain("correct horse");
      },
    },
    {
      program: { web: container({ cpu: { cores: 4 }, networks: { net0: { bridge: "vmbr1" } } }) },
      check(simulator) {
        const { config, pending } = guestOf(simulator);
        expect(Object.keys(config).sort().join(" ")).toBe(
          "arch cores features hostname memory net0 ostype rootfs swap unprivileged unused0",
        );
        expect(config).toMatchObject({ cores: "4", memory: "512", rootfs: "data:100/vm-100-disk-0.raw,size=6G" });
        expect(config.net0).toMatch(/^name=eth0,bridge=vmbr1,hwaddr=[\w:]+,type=veth$/);
        expect(pending).toEqual({});
      },
    },
  ],
  async drift({ api }) {
    await api.put("/nodes/pve1/lxc/100/config", { cores: 1 });
    return { web: ["cpu.cores"] };
  },
  afterDestroy,
});

export const scenarios: Scenario[] = [
  withToken(9),
  withToken(8),
  {
    name: "a container's root-only options and its id map",
    root: true,
    setUp: async ({ cluster }) => ({ ssh: (await serveSsh(cluster)).settings }),
    stages: [
      {
        program: {
          media: container({
            features: { keyctl: true, mount: ["nfs", "cifs"] },
            devices: { dev0: { path: "/dev/dri/renderD128", gid: 104, mode: "0660" } },
            mountPoints: { mp1: { hostPath: "/tank/media", path: "/media", readOnly: true } },
            hookScript: "local:snippets/hook.sh",
            entrypoint: "/bin/serve --port 80",
            environment: ["A=1, 2;3", "B="],
            idMaps: [
              { type: "uid", containerId: 0, hostId: 100000, count: 65536 },
              { type: "gid", containerId: 0, hostId: 100000, count: 65536 },
            ],
          }),
        },
        check(simulator) {
          expect(guestOf(simulator)).toMatchObject({
            config: {
              features: "keyctl=1,mount=nfs;cifs,nesting=1",
              dev0: "/dev/dri/renderD128,gid=104,mode=0660",
              mp1: "/tank/media,mp=/media,ro=1",
              env: "A=1, 2;3\0B=",
            },
            rawLines: [
              ["lxc.idmap", "u 0 100000 65536"],
              ["lxc.idmap", "g 0 100000 65536"],
            ],
          });
        },
      },
    ],
    async drift(simulator) {
      guestOf(simulator).rawLines.pop();
      return { media: ["idMaps[1]"] };
    },
    afterDestroy,
  },
];

import type { Scenario } from "../support/scenario";
import { declare, ref } from "../support/stack";
import { SSH_KEY, byHand, clone, configOf, guestOf, guestVolumes, makeTemplate, vm } from "../support/vms";

const cloned = (pve: 8 | 9): Scenario => ({
  name: `a clone in a pool, with a snapshot, on PVE ${pve}`,
  simulator: { pve },
  setUp: (simulator) => makeTemplate(simulator, { ide2: "data:cloudinit", vga: "qxl" }),
  stages: [
    {
      program: {
        k8s: declare("Pool"),
        web: clone({ pool: ref("k8s", "name"), cpu: { cores: 4 }, disks: { scsi0: { size: "20G" } } }),
      },
      check(simulator) {
        expect(configOf(simulator)).toMatchObject({ name: "web", cores: "4", memory: "4096", vga: "qxl" });
        expect(configOf(simulator).scsi0).toMatch(/cache=writeback,discard=on,size=20G$/);
      },
    },
    {
      program: {
        k8s: declare("Pool"),
        web: clone({
          pool: ref("k8s", "name"),
          tags: ["Web", "app"],
          memory: { size: "8G" },
          networks: { net0: { vlan: 42 }, net1: { bridge: "vmbr1" } },
          cloudInit: {
            user: "ops",
            password: "correct horse",
            sshKeys: SSH_KEY,
            ipConfig: { net0: { ipv4: "192.0.2.11/24" } },
          },
          waitFor: { ipv4: true },
        }),
        before: declare("Snapshot", { vmId: ref("web", "vmId"), description: "Before the upgrade" }),
      },
      check(simulator, stack) {
        expect(configOf(simulator)).toMatchObject({
          cores: "2",
          memory: "8192",
          tags: "app;web",
          ipconfig0: "ip=192.0.2.11/24",
        });
        expect(configOf(simulator).net0).toMatch(/^virtio=.*,bridge=vmbr0,firewall=1,tag=42$/);
        expect(stack.outputs("web")).toMatchObject({
          ipv4Address: "192.0.2.11",
          pool: "k8s",
          started: true,
          pendingChanges: [],
        });
      },
    },
  ],
  async drift(simulator) {
    await byHand(simulator, { tags: "other", description: "Not declared", delete: "net1" });
    return { web: ["networks.net1", "tags"] };
  },
  afterDestroy(simulator) {
    expect(guestOf(simulator)).toBeUndefined();
    expect(guestVolumes(simulator).filter(({ volid }) => !volid.includes("9000"))).toEqual([]);
  },
});

const everyOption = {
  vmId: 100,
  started: false,
  description: "Line one, with a comma\nLine two\n",
  onBoot: true,
  startup: { order: 2, upDelay: "30s", downDelay: "1m" },
  cpu: {
    cores: 4,
    sockets: 2,
    vcpus: 6,
    limit: 3.5,
    units: 200,
    affinity: ["0", "2-3"],
    numa: true,
    type: "host",
    flags: ["+aes", "-pcid"],
    hidden: true,
    hypervVendorId: "vendor",
    physicalBits: "host",
    guestPhysicalBits: 40,
    level: 30,
  },
  memory: { size: "4GiB", balloon: "1G", shares: 500, hugepages: "2M", keepHugepages: true, allowKsm: false },
  numaNodes: { numa0: { cpus: ["0-7"], memory: "4G", hostNodes: ["0"], policy: "bind" } },
  bios: "ovmf",
  machine: { type: "q35", viommu: "intel", addressWidth: 48, enableS3: true, enableS4: false },
  osType: "win11",
  scsiController: "virtio-scsi-single",
  bootOrder: ["ide0", "scsi0"],
  hotplug: ["disk", "cloudinit"],
  agent: { enabled: true, type: "isa", trimClonedDisks: true, freezeFilesystems: false },
  smbios: { manufacturer: "ACME, Inc.", product: "Box=1", serial: "é" },
  acpi: false,
  kvm: false,
  tablet: false,
  keyboard: "en-gb",
  localTime: false,
  startDate: "2030-01-31",
  timeDriftFix: true,
  freeze: true,
  allowReboot: false,
  args: "-cpu 'host,kvm=off'",
  hookScript: "local:snippets/hook.sh",
  stateStorage: "data2",
  migrateDowntime: "300ms",
  migrateSpeed: 100,
  amdSev: { type: "snp", noDebug: true },
  disks: {
    scsi0: {
      storage: "data",
      importFrom: "local:import/cloud.qcow2",
      size: "1.5G",
      format: "qcow2",
      cache: "none",
      aio: "threads",
      discard: true,
      ssd: true,
      ioThread: true,
      queues: 4,
      vendor: "ACME",
      product: "Disk 1",
      serial: "a b,c",
      wwn: "0x5000C500A1B2C3D4",
      backup: false,
      mbpsRead: 12.5,
      mbpsReadMax: 20,
      bpsReadMaxLength: "10s",
      iopsWrite: 300,
    },
    virtio1: {
      storage: "data2",
      size: "100M",
      readOnly: true,
      replicate: false,
      detectZeroes: false,
      onReadError: "stop",
      onWriteError: "enospc",
    },
    sata2: { volume: "/dev/disk/by-id/ata-EXAMPLE", shared: true },
  },
  cdroms: { ide0: { file: "local:iso/test.iso" }, sata0: {} },
  efiDisk: { preEnrolledKeys: true },
  tpm: {},
  networks: {
    net0: {
      bridge: "vmbr0",
      macAddress: "bc:24:11:00:00:0a",
      mtu: 1,
      queues: 2,
      rate: 12.5,
      trunks: ["10", "20-30"],
      linkDown: true,
    },
    net5: { model: "e1000" },
  },
  vga: { type: "qxl", memory: "32M", clipboard: "vnc" },
  spice: { folderSharing: true, videoStreaming: "all" },
  pciDevices: { hostpci0: { host: ["0000:01:00"], pcie: true, primaryGpu: true, romBar: false, vendorId: "0x10DE" } },
  usbDevices: { usb0: { host: "046d:c52b", usb3: true }, usb1: { host: "spice" } },
  serialPorts: { serial0: "socket" },
  parallelPorts: { parallel0: "/dev/parport0" },
  virtiofs: { virtiofs0: { mapping: "share", cache: "never", directIo: true } },
  audio: {},
  rng: { maxBytes: 2048, period: "500ms" },
  watchdog: { action: "reset" },
  sharedMemory: { size: "32M", name: "lg" },
  cloudInit: {
    drive: { slot: "scsi5", storage: "data2" },
    type: "nocloud",
    upgrade: false,
    dnsServers: ["192.0.2.53", "2001:DB8:0::53"],
    searchDomains: ["example.com"],
    ipConfig: { net0: { ipv4: "dhcp", ipv6: "2001:db8::5/64", gateway6: "2001:db8::1" } },
    snippets: { vendor: "local:snippets/vendor.yaml" },
  },
};

export const scenarios: Scenario[] = [
  cloned(9),
  cloned(8),
  {
    name: "a VM from nothing with every kind of option, which then go again",
    root: true,
    stages: [
      {
        program: { all: vm(everyOption) },
        check(simulator) {
          expect(configOf(simulator)).toMatchObject({
            name: "all",
            boot: "order=ide0;scsi0",
            hugepages: "2",
            startup: "2,down=60,up=30",
            affinity: "0,2-3",
          });
          expect(configOf(simulator).scsi0).toMatch(/serial=a%20b%2Cc,size=1536M/);
          expect(configOf(simulator).efidisk0).toMatch(/^data:.*efitype=4m/);
          expect(configOf(simulator).tpmstate0).toMatch(/version=v2.0/);
        },
      },
      {
        program: { all: vm({ disks: { scsi0: {} } }) },
        check(simulator) {
          const { scsi0, boot, meta, smbios1, vmgenid, machine, unused0, unused1, unused2, scsi5, ...rest } =
            configOf(simulator);
          expect(rest).toEqual({
            name: "all",
            cpu: "x86-64-v2-AES",
            memory: "2048",
            ostype: "l26",
            scsihw: "virtio-scsi-single",
          });
          expect(scsi0).toMatch(/^data:[^,]+,size=1536M$/);
          expect(smbios1).toMatch(/^uuid=[\w-]+$/);
        },
      },
      { program: { all: vm({ disks: { scsi0: { storage: "data", size: "2G" } }, template: true }) } },
    ],
    afterDestroy: (simulator) => expect(guestVolumes(simulator)).toEqual([]),
  },
];

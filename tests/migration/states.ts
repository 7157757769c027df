/** The files that other tools write, around the resources that a test gives. */
export const BPG = 'provider["registry.terraform.io/bpg/proxmox"]';
export const TELMATE = 'provider["registry.terraform.io/telmate/proxmox"]';

export const terraformResource = (type: string, name: string, attributes: object, more = {}) => ({
  mode: "managed",
  type,
  name,
  provider: BPG,
  instances: [{ schema_version: 0, attributes, sensitive_attributes: [] }],
  ...more,
});

export const terraformState = (...resources: object[]) => ({
  version: 4,
  terraform_version: "1.9.8",
  serial: 12,
  lineage: "6f1d3a52-7c1e-4b0a-9d55-0e8a41c2b7f3",
  outputs: {},
  resources,
});

export const urnOf = (type: string, name: string) => `urn:pulumi:dev::test::${type}::${name}`;

const STACK = urnOf("pulumi:pulumi:Stack", "test-dev");
const PROVIDER = urnOf("pulumi:providers:proxmoxve", "pve");
const PROVIDER_ID = "0b6c7c0e-52f4-4f0c-8d0e-3a3f7d9e1c11";

/** As `pulumi stack export --show-secrets` writes secrets. */
const exported = (value: object) =>
  JSON.parse(JSON.stringify(value), (_, item) => {
    if (!item?.["4dabf18193072939515e22adb298388d"] || !("value" in item)) return item;
    const { value: secret, ...marker } = item;
    return { ...marker, plaintext: JSON.stringify(secret) };
  });

export const pulumiResource = (type: string, name: string, stored: object) => ({
  urn: urnOf(type, name),
  custom: true,
  type,
  parent: STACK,
  provider: `${PROVIDER}::${PROVIDER_ID}`,
  ...exported(stored),
});

export function pulumiStack(resources: object[], deployment = {}) {
  const config = { endpoint: "https://pve1.example.com:8006/", insecure: "true", version: "8.3.0" };
  const stack = { urn: STACK, custom: false, type: "pulumi:pulumi:Stack" };
  const type = "pulumi:providers:proxmoxve";
  const provider = {
    urn: PROVIDER,
    custom: true,
    id: PROVIDER_ID,
    type,
    parent: STACK,
    inputs: config,
    outputs: config,
  };
  return { version: 3, deployment: { ...deployment, resources: [stack, provider, ...resources] } };
}

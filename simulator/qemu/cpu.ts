import { flag, type Format, formats, formatted, int, propertyString, splitList, text } from "../core";
import { parseFields } from "./property-strings";

/** Each family with the suffixes of its variants. */
const FAMILIES: Record<string, string> = {
  Broadwell: "-IBRS -noTSX -noTSX-IBRS",
  "Cascadelake-Server": "-noTSX -v2 -v4 -v5",
  ClearwaterForest: "",
  Cooperlake: "-v2",
  EPYC: "-IBPB -v3 -v4 -v5 -Turin",
  "EPYC-Genoa": "-v2",
  "EPYC-Milan": "-v2 -v3",
  "EPYC-Rome": "-v2 -v3 -v4 -v5",
  GraniteRapids: "-v2 -v3",
  Haswell: "-IBRS -noTSX -noTSX-IBRS",
  "Icelake-Client": "-noTSX",
  "Icelake-Server": "-noTSX -v3 -v4 -v5 -v6 -v7",
  IvyBridge: "-IBRS",
  Nehalem: "-IBRS",
  SandyBridge: "-IBRS",
  SapphireRapids: "-v2 -v3 -v4",
  SierraForest: "-v2 -v3",
  "Skylake-Client": "-IBRS -noTSX-IBRS -v4",
  "Skylake-Server": "-IBRS -noTSX-IBRS -v4 -v5",
  Westmere: "-IBRS",
};
const GENERIC = "host max kvm32 kvm64 qemu32 qemu64 x86-64-v2 x86-64-v2-AES x86-64-v3 x86-64-v4";
const OLD =
  "486 athlon phenom coreduo core2duo pentium pentium2 pentium3 Conroe Penryn KnightsMill " +
  "Opteron_G1 Opteron_G2 Opteron_G3 Opteron_G4 Opteron_G5";
const ARM = /^(a64fx|cortex-a(35|53|55|57|72|76|710)|neoverse-(n1|n2|v1))$/;
const FLAGS =
  "aes amd-no-ssb amd-ssbd hv-evmcs hv-tlbflush ibpb md-clear nested-virt pcid pdpe1gb spec-ctrl ssbd virt-ssbd";

export const X86_MODELS = [
  ...`${GENERIC} ${OLD}`.split(" "),
  ...Object.entries(FAMILIES).flatMap(([family, variants]) =>
    [...new Set(["", ...variants.split(" ")])].map((suffix) => family + suffix),
  ),
];

export const isBuiltIn = (model: string): boolean => X86_MODELS.includes(model) || ARM.test(model);

export const cpuFields = {
  cputype: text({ defaultKey: true }),
  flags: text({ pattern: /[+-][\w.-]+(;[+-][\w.-]+)*/ }),
  hidden: flag(),
  level: int(0, 2 ** 32 - 1, { only: 9 }),
  "hv-vendor-id": text({ pattern: /[a-zA-Z0-9]{1,12}/ }),
  "guest-phys-bits": int(32, 64),
  "phys-bits": formatted(
    formats.matching(/^(host|[89]|[1-5]\d|6[0-4])$/, "value must be an integer between 8 and 64 or 'host'"),
  ),
  "reported-model": text(),
};

const checkCpu: Format = (value, pve) => {
  const { cputype, flags, "reported-model": reported } = parseFields(cpuFields, value);
  if (!cputype) return "CPU is missing cputype";
  if (!cputype.startsWith("custom-") && !isBuiltIn(cputype))
    return `Built-in cputype '${cputype}' is not defined (missing 'custom-' prefix?)`;
  const allowed = FLAGS.split(" ").filter((name) => pve >= 9 || name !== "nested-virt");
  if (splitList(flags).some((signed) => !allowed.includes(signed.slice(1)))) {
    return `VM-specific CPU flags must be a subset of: ${allowed.join(", ")}`;
  }
  return reported && "Property 'reported-model' not allowed in VM-specific CPU config.";
};

export const cpuOption = propertyString(cpuFields, { format: checkCpu });

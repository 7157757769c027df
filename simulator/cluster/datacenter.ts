import {
  decimal,
  defineState,
  each,
  flag,
  formats,
  formatted,
  int,
  oneOf,
  type Params,
  propertyString,
  required,
  text,
} from "../core";

const TAG = "[a-z0-9_][a-z0-9_+.-]*";
const COLOURED_TAG = `${TAG}(:[0-9a-f]{6}){1,2}`;
const joined = (item: string) => text({ pattern: new RegExp(`${item}(;${item})*`, "i") });

const transport = {
  type: required(oneOf("secure insecure", { defaultKey: true })),
  network: formatted(formats.cidr),
};
const withRebalance = { only: 9, requires: "ha-auto-rebalance" } as const;
const macPrefix = formats.matching(
  /^[a-f0-9][02468ace](:[a-f0-9]{2}){0,2}:?$/i,
  "value is not a valid unicast MAC address prefix",
);

export const DATACENTER_PARAMS: Params = {
  bwlimit: propertyString(each("clone default migration move restore", decimal(0))),
  "consent-text": text({ maxLength: 65536 }),
  console: oneOf("applet vv html5 xtermjs"),
  crs: propertyString(
    {
      ha: oneOf("basic static dynamic"),
      "ha-rebalance-on-start": flag(),
      "ha-auto-rebalance": flag({ only: 9 }),
      "ha-auto-rebalance-method": oneOf("bruteforce topsis", withRebalance),
      "ha-auto-rebalance-hold-duration": decimal(0, undefined, withRebalance),
      ...each("ha-auto-rebalance-margin ha-auto-rebalance-threshold", decimal(0, 100, withRebalance)),
    },
    {
      format: (value, pve) =>
        pve === 8 && value.includes("ha=dynamic")
          ? "format error\ncrs.ha: value 'dynamic' does not have a value in the enumeration 'basic, static'"
          : undefined,
    },
  ),
  description: text({ maxLength: 65536 }),
  email_from: formatted(
    formats.matching(/^[\w+~.-]+(@[a-z0-9.-]+)?$|^$/i, "value does not look like a valid email address"),
  ),
  fencing: oneOf("watchdog hardware both"),
  ha: propertyString({ shutdown_policy: required(oneOf("freeze failover conditional migrate")) }),
  http_proxy: text({ pattern: /http:\/\/.*/ }),
  keyboard: oneOf("de de-ch da en-gb en-us es fi fr fr-be fr-ca fr-ch hu is it ja lt mk nl no pl pt pt-br sv sl tr"),
  language: oneOf("ar ca da de en es eu fa fr hr he it ja ka kr nb nl nn pl pt_BR ru sl sv tr ukr zh_CN zh_TW"),
  location: propertyString(
    { latitude: required(decimal(-90, 90)), longitude: required(decimal(-180, 180)), name: text({ maxLength: 128 }) },
    { only: 9 },
  ),
  mac_prefix: formatted(macPrefix),
  max_workers: int(1),
  migration: propertyString(transport),
  migration_unsecure: flag(),
  "next-id": propertyString({ lower: int(), upper: int() }),
  notify: propertyString({
    "package-updates": oneOf("auto always never"),
    ...each("fencing replication", oneOf("always never")),
    ...each("target-fencing target-package-updates target-replication", text()),
  }),
  "registered-tags": joined(TAG),
  replication: propertyString(transport, { only: 9 }),
  "tag-style": propertyString({
    "case-sensitive": flag(),
    "color-map": joined(COLOURED_TAG),
    ordering: oneOf("config alphabetical"),
    shape: oneOf("full circle dense none"),
  }),
  u2f: propertyString(each("appid origin", text())),
  "user-tag-access": propertyString({ "user-allow": oneOf("none list existing free"), "user-allow-list": joined(TAG) }),
  webauthn: propertyString({ "allow-subdomains": flag(), ...each("id origin rp", text()) }),
};

/** The lines of datacenter.cfg, as text. */
export const datacenterConfig = defineState((): Record<string, string> => ({ keyboard: "en-us" }));

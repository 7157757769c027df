import {
  badParams,
  checkDigest,
  digestOf,
  each,
  flag,
  type Format,
  formats,
  formatted,
  int,
  list,
  oneOf,
  type Params,
  propertyString,
  required,
  type Route,
  route,
  splitList,
  text,
} from "../core";
import { digestParam } from "./lists";
import { edit, type Level, viewOf } from "./store";
import { LOG_LEVELS } from "./vocabulary";

const policies = each("policy_in policy_out", oneOf("ACCEPT REJECT DROP"));

const helpers: Format = (value) => {
  const unknown = splitList(value).find((name) => !/^(amanda|ftp|irc|netbios-ns|pptp|sane|sip|snmp|tftp)$/.test(name));
  return unknown && `unknown helper ${unknown}`;
};

const GUEST_OPTIONS: Params = {
  ...policies,
  ...each("enable dhcp ndp radv macfilter ipfilter", flag()),
  ...each("log_level_in log_level_out", oneOf(LOG_LEVELS)),
};

const OPTIONS: Readonly<Record<Level["env"], Params>> = {
  cluster: {
    ...policies,
    enable: int(0),
    ebtables: flag(),
    policy_forward: oneOf("ACCEPT DROP"),
    log_ratelimit: propertyString({
      enable: required(flag({ defaultKey: true })),
      rate: text({ pattern: /[1-9][0-9]*\/(second|minute|hour|day)/ }),
      burst: int(0),
    }),
  },
  host: {
    ...each("enable ndp nftables nosmurfs tcpflags log_nf_conntrack nf_conntrack_allow_invalid", flag()),
    ...each("log_level_in log_level_out log_level_forward smurf_log_level tcp_flags_log_level", oneOf(LOG_LEVELS)),
    nf_conntrack_helpers: formatted(helpers),
    nf_conntrack_max: int(32768),
    nf_conntrack_tcp_timeout_established: int(7875),
    nf_conntrack_tcp_timeout_syn_recv: int(30, 60),
    protection_synflood: flag(),
    ...each("protection_synflood_rate protection_synflood_burst", int()),
  },
  vm: GUEST_OPTIONS,
  ct: GUEST_OPTIONS,
  vnet: { enable: flag(), policy_forward: oneOf("ACCEPT DROP"), log_level_forward: oneOf(LOG_LEVELS) },
};

export function optionRoutes(level: Level): Route[] {
  const known = OPTIONS[level.env];
  const params = { ...known, delete: list(formats.configId), digest: digestParam };
  return [
    route(`GET ${level.path}/options`, { allow: level.mayRead }, (call) => {
      const { options } = viewOf(level, call).file;
      return { ...options, digest: digestOf(options) };
    }),
    route(`PUT ${level.path}/options`, { params, allow: level.mayWrite }, (call) =>
      edit(level, call, ({ file }) => {
        checkDigest(call.params.digest, digestOf(file.options));
        const deleted = splitList(call.params.delete);
        const stranger = deleted.find((key) => !(key in known));
        if (stranger) throw badParams({ delete: `no such option '${stranger}'` });
        const merged = Object.keys(known).map(
          (key) => [key, call.params[key] ?? (deleted.includes(key) ? undefined : file.options[key])] as const,
        );
        file.options = Object.fromEntries(merged.filter(([, value]) => value !== undefined && value !== ""));
      }),
    ),
  ];
}

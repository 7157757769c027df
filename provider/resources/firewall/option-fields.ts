import {
  type Format,
  field,
  flag,
  group,
  int,
  list,
  matching,
  oneOf,
  propertyString,
  text,
  durationIn,
  within,
  asciiOnly,
} from "../../fields";
import type { Level } from "./scope";
import { logLevel } from "./values";

const policy = oneOf("ACCEPT", "DROP", "REJECT");
const rateLimitString = propertyString({ defaultKey: "enable", fill: { enable: "1" } });
/** "On", with no figures, is what PVE assumes without the key. */
const rateLimit: Format = { ...rateLimitString, print: (parts) => rateLimitString.print(parts).replace(/^1$/, "") };
const seconds = durationIn("s");

// A field has no `assumed` value where PVE's default differs by level, or its schema and its firewall disagree.
const clusterAndGuest = {
  policyIn: field(
    "policy_in",
    policy,
    "Cluster or guest: the fate of incoming packets that no rule matches. PVE drops them unless told.",
  ),
  policyOut: field(
    "policy_out",
    policy,
    "Cluster or guest: the fate of outgoing packets that no rule matches. PVE accepts them unless told.",
  ),
};

const nodeAndGuest = {
  ndp: field("ndp", flag, "Node or guest: lets IPv6 neighbour discovery through.", { assumed: true }),
  logLevelIn: field("log_level_in", logLevel, "Node or guest: the level for incoming packets that the policy stops."),
  logLevelOut: field("log_level_out", logLevel, "Node or guest: the level for outgoing packets that the policy stops."),
};

const clusterAndVnet = {
  policyForward: field(
    "policy_forward",
    oneOf("ACCEPT", "DROP"),
    "Cluster or vnet: the fate of forwarded packets that no rule matches.",
    { since: "8.3" },
  ),
};

const nodeAndVnet = {
  logLevelForward: field(
    "log_level_forward",
    logLevel,
    "Node or vnet: the level for forwarded packets that the policy stops.",
    { since: "8.3" },
  ),
};

const clusterOnly = {
  ebtables: field("ebtables", flag, "Cluster: also filters on the Ethernet layer.", { assumed: true }),
  logRateLimit: group(
    "Cluster: how fast the firewall may log.",
    within("log_ratelimit", rateLimit, {
      enabled: field("enable", flag, "Whether the limit applies.", { absent: true }),
      rate: field(
        "rate",
        matching(/^[1-9]\d*\/(second|minute|hour|day)$/, 'a rate such as "5/second"'),
        "How many entries in a second, minute, hour or day.",
        { assumed: "1/second" },
      ),
      burst: field("burst", int(0), "How many entries may come at once before the rate applies.", { assumed: 5 }),
    }),
  ),
};

const nodeOnly = {
  nftables: field("nftables", flag, "Node: uses the nftables firewall instead of iptables.", { assumed: false }),
  smurfFilter: field("nosmurfs", flag, "Node: drops packets from broadcast and multicast addresses."),
  smurfLogLevel: field("smurf_log_level", logLevel, "Node: the level for what `smurfFilter` drops."),
  tcpFlagsFilter: field("tcpflags", flag, "Node: drops packets with impossible TCP flags.", { assumed: false }),
  tcpFlagsLogLevel: field("tcp_flags_log_level", logLevel, "Node: the level for what `tcpFlagsFilter` drops."),
  conntrack: group("Node: connection tracking.", {
    max: field("nf_conntrack_max", int(32768), "How many connections are tracked at most.", { assumed: 262_144 }),
    allowInvalid: field("nf_conntrack_allow_invalid", flag, "Lets packets through that fit no tracked connection.", {
      assumed: false,
    }),
    helpers: field(
      "nf_conntrack_helpers",
      list(asciiOnly(text), { separator: ",", unordered: true }),
      "Protocols whose related connections are followed, such as `ftp`.",
    ),
    establishedTimeout: field(
      "nf_conntrack_tcp_timeout_established",
      seconds,
      "How long an idle TCP connection is remembered; at least 7875s.",
      { assumed: "5d" },
    ),
    synReceivedTimeout: field(
      "nf_conntrack_tcp_timeout_syn_recv",
      seconds,
      "How long a half-open TCP connection is remembered; 30s to 60s.",
      { assumed: "1m" },
    ),
    log: field("log_nf_conntrack", flag, "Logs tracked connections.", { assumed: false }),
  }),
  synFloodProtection: group("Node: limits new TCP connections from each address.", {
    enabled: field("protection_synflood", flag, "Whether the limit applies.", { assumed: false }),
    rate: field("protection_synflood_rate", int(0), "New connections a second.", { assumed: 200 }),
    burst: field("protection_synflood_burst", int(0), "How many may come at once.", { assumed: 1000 }),
  }),
};

const guestOnly = {
  dhcp: field("dhcp", flag, "Guest: lets DHCP through."),
  routerAdvertisements: field("radv", flag, "Guest: may send IPv6 router advertisements."),
  macFilter: field("macfilter", flag, "Guest: may send only from its own MAC addresses.", { assumed: true }),
  ipFilter: field(
    "ipfilter",
    flag,
    "Guest: may send only from the addresses in its IP sets `ipfilter-net0` and so on.",
  ),
};

export const levelOptions = {
  ...clusterAndGuest,
  ...nodeAndGuest,
  ...clusterAndVnet,
  ...nodeAndVnet,
  ...clusterOnly,
  ...nodeOnly,
  ...guestOnly,
};

export const OPTIONS_OF: Readonly<Record<Level, object>> = {
  cluster: { ...clusterAndGuest, ...clusterAndVnet, ...clusterOnly },
  node: { ...nodeAndGuest, ...nodeAndVnet, ...nodeOnly },
  guest: { ...clusterAndGuest, ...nodeAndGuest, ...guestOnly },
  vnet: { ...clusterAndVnet, ...nodeAndVnet },
};

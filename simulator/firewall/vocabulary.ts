import type { Format } from "../core";

const words = (text: string): string[] => text.trim().split(/\s+/);

export const LOG_LEVELS = "emerg alert crit err warning notice info debug nolog";

export const MACROS = words(`
  Amanda Auth BGP BitTorrent BitTorrent32 CVS Ceph Citrix DAAP DCC DHCPfwd DHCPv6 DNS Distcc FTP Finger GNUnet GRE Git
  HKP HTTP HTTPS ICPV2 ICQ IMAP IMAPS IPIP IPsec IPsecah IPsecnat IRC Jetdirect L2TP LDAP LDAPS MDNS MSNP MSSQL Mail
  Munin MySQL NNTP NNTPS NTP NeighborDiscovery OSPF OpenVPN PCA PMG POP3 POP3S PPtP Ping PostgreSQL Printer RDP RIP RNDC
  Razor Rdate Rsync SANE SMB SMBswat SMTP SMTPS SNMP SPAMD SPICEproxy SSH SVN SixXS Squid Submission Syslog TFTP Telnet
  Telnets Time Trcrt VNC VNCL Web Webcache Webmin Whois`);

/** What the common macros set. A rule that contradicts one of the others is let through here. */
export const MACRO_SETTINGS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  HTTP: { dport: "80", proto: "tcp" },
  HTTPS: { dport: "443", proto: "tcp" },
  SSH: { dport: "22", proto: "tcp" },
  SMTP: { dport: "25", proto: "tcp" },
  NTP: { dport: "123", proto: "udp" },
};

/** PVE asks /etc/protocols and /etc/services; these are their better-known names. */
const PROTOCOLS = words(`
  ip icmp igmp ipencap tcp egp udp dccp ipv6 rsvp gre esp ah ipv6-icmp icmpv6 eigrp ospf ipip etherip pim vrrp l2tp sctp
  udplite`);
const SERVICES = words(`
  ftp ssh telnet smtp domain bootps bootpc tftp http www kerberos pop3 ntp imap snmp bgp ldap https submission ldaps
  rsync imaps pop3s openvpn nfs mysql postgresql redis http-alt syslog`);

export const PROTOCOLS_WITH_PORTS = words("tcp 6 udp 17 udplite 136 dccp 33 sctp 132");
export const ICMP_FAMILIES: Readonly<Record<string, number>> = { icmp: 4, icmpv6: 6, "ipv6-icmp": 6 };

const BOTH_FAMILIES = `
  echo-request echo-reply destination-unreachable port-unreachable time-exceeded ttl-zero-during-transit
  ttl-zero-during-reassembly parameter-problem router-solicitation router-advertisement redirect`;

export const ICMP_TYPES: Readonly<Record<number, readonly string[]>> = {
  4: words(`${BOTH_FAMILIES}
    any network-unreachable host-unreachable protocol-unreachable fragmentation-needed source-route-failed network-unknown
    host-unknown network-prohibited host-prohibited communication-prohibited source-quench network-redirect
    host-redirect timestamp-request timestamp-reply address-mask-request address-mask-reply`),
  6: words(`${BOTH_FAMILIES}
    no-route communication-prohibited beyond-scope address-unreachable failed-policy reject-route packet-too-big
    bad-header unknown-header-type unknown-option neighbor-solicitation neighbour-solicitation neighbor-advertisement
    neighbour-advertisement`),
};

const isIcmpType = (name: string): boolean => Object.values(ICMP_TYPES).some((types) => types.includes(name));

export const icmpType: Format = (text) =>
  text === "" || isIcmpType(text) ? undefined : `invalid icmp-type value '${text}'`;

export const protocol: Format = (text) =>
  text === "" || PROTOCOLS.includes(text) || (/^\d+$/.test(text) && Number(text) < 144)
    ? undefined
    : `unknown protocol '${text}'`;

/** Old rules keep their ICMP type in the destination port. */
export const portList =
  (takesIcmpTypes: boolean): Format =>
  (text) => {
    if (text.endsWith(",")) return "extraneous commas in list";
    let numbers = 0;
    for (const item of text === "" ? [] : text.split(",")) {
      if (SERVICES.includes(item) || (takesIcmpTypes && isIcmpType(item))) continue;
      if (!/^\d+(:\d+)?$/.test(item)) return `invalid port '${item}'`;
      const ends = item.split(":").map(Number);
      const [first = 0, last = first] = ends;
      if (Math.max(first, last) > 65535) return `invalid port '${first > 65535 ? first : last}'`;
      if (first > last) return `backwards range '${item}' not allowed, did you mean '${last}:${first}'?`;
      numbers += ends.length;
    }
    return numbers > 15 ? "too many entries in port list (> 15 numbers)" : undefined;
  };

/* The routes of every firewall: options, rules, groups, aliases and IP sets. */
import { anyUser, guestCloned, guestDestroyed, oneOf, type Route, route, type SimulatorModule } from "../core";
import { aliasRoutes } from "./aliases";
import { groupRoutes } from "./groups";
import { ipSetRoutes } from "./ip-sets";
import { optionRoutes } from "./options";
import { ownRules, ruleRoutes } from "./rules";
import { CLUSTER, type FirewallFile, firewallFiles, GUESTS, HOST, type Level, viewOf, VNET } from "./store";
import { MACROS } from "./vocabulary";

export { firewallFiles } from "./store";

guestCloned.on((cluster, { source, target }) => {
  const files = firewallFiles(cluster);
  const original = files.get(`vm-${source}`);
  if (original) files.set(`vm-${target}`, structuredClone(original));
  else files.delete(`vm-${target}`);
});

guestDestroyed.on((cluster, { vmid }) => void firewallFiles(cluster).delete(`vm-${vmid}`));

function referencesIn({ ipSets, aliases }: FirewallFile, scope: string): { type: string }[] {
  return [
    ...[...ipSets].map(([name, { comment }]) => ({ type: "ipset", name, ref: `+${name}`, scope, comment })),
    ...[...aliases].map(([name, { comment }]) => ({ type: "alias", name, ref: name, scope, comment })),
  ];
}

const referenceRoute = (level: Level): Route =>
  route(`GET ${level.path}/refs`, { params: { type: oneOf("alias ipset") }, allow: level.mayRead }, (call) => {
    const { file, datacenter } = viewOf(level, call);
    const all = [...referencesIn(datacenter, "dc"), ...(level === CLUSTER ? [] : referencesIn(file, "guest"))];
    return all.filter(({ type }) => type === (call.params.type ?? type));
  });

export const firewallModule: SimulatorModule = {
  routes: [
    ...[CLUSTER, HOST, VNET, ...GUESTS].flatMap((level) => [...optionRoutes(level), ...ruleRoutes(ownRules(level))]),
    ...[CLUSTER, ...GUESTS].flatMap((level) => [...aliasRoutes(level), ...ipSetRoutes(level), referenceRoute(level)]),
    ...groupRoutes,
    route("GET /cluster/firewall/macros", { allow: anyUser }, () =>
      MACROS.map((macro) => ({ macro, descr: `${macro} traffic` })),
    ),
  ],
};

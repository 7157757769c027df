import {
  badParams,
  type Call,
  checkDigest,
  failure,
  formats,
  formatted,
  int,
  list,
  oneOf,
  type Params,
  required,
  type Route,
  route,
  splitList,
  text,
  type Values,
} from "../core";
import { addressList } from "./addresses";
import { digestParam, listDigest, nameParam, withDigest } from "./lists";
import { CLUSTER, edit, type Level, type Rule, type View, viewOf } from "./store";
import { presentRule, problemsOf, type RuleEnv, storedRule } from "./verify";
import { icmpType, LOG_LEVELS, portList, protocol } from "./vocabulary";

const FIELDS = {
  type: oneOf("in out forward group"),
  action: nameParam(20),
  macro: text({ maxLength: 128 }),
  iface: formatted(formats.interfaceName, { minLength: 2, maxLength: 20 }),
  source: formatted(addressList, { maxLength: 512 }),
  dest: formatted(addressList, { maxLength: 512 }),
  proto: formatted(protocol),
  dport: formatted(portList(true)),
  sport: formatted(portList(false)),
  "icmp-type": formatted(icmpType),
  log: oneOf(LOG_LEVELS),
  enable: int(0),
  comment: text(),
};

interface RuleList {
  level: Level;
  env: RuleEnv;
  path: `/${string}`;
  inPath?: Params;
  rulesOf: (view: View, params: Values) => Rule[];
}

export const ownRules = (level: Level): RuleList => ({
  level,
  env: level.env,
  path: `${level.path}/rules`,
  rulesOf: ({ file }) => file.rules,
});

export const groupRules: RuleList = {
  level: CLUSTER,
  env: "group",
  path: "/cluster/firewall/groups/{group}",
  inPath: { group: nameParam(18) },
  rulesOf({ file }, { group }) {
    const section = file.groups.get(String(group));
    if (!section) throw failure(`no such security group '${String(group)}'`);
    return section.items;
  },
};

/** An empty value or a dash unsets a field. */
function changed(rule: Rule, params: Values): Rule {
  const result = { ...rule };
  for (const key of Object.keys(FIELDS)) {
    const value = params[key];
    if (value === "" || value === "-") delete result[key];
    else if (value !== undefined && !Array.isArray(value)) result[key] = value;
  }
  for (const key of splitList(params.delete)) {
    if (!(key in FIELDS)) throw badParams({ delete: `no such property ('${key}')` });
    if (key === "type" || key === "action") throw badParams({ delete: `unable to delete required property '${key}'` });
    delete result[key];
  }
  return result;
}

export function ruleRoutes({ level, env, path, inPath, rulesOf }: RuleList): Route[] {
  const position = { ...inPath, pos: int(0) };
  const shown = (view: View, params: Values): object[] =>
    rulesOf(view, params).map((rule) => presentRule(rule, env, view));
  const listed = (call: Call): object[] =>
    withDigest(shown(viewOf(level, call), call.params)).map((rule, pos) => ({ ...rule, pos }));

  function verified(rule: Rule, view: View): Rule {
    for (const [key, complaint] of problemsOf(rule, env, view)) throw badParams({ [key]: complaint });
    return storedRule(rule);
  }

  function editAt(call: Call, line: number, change: (rules: Rule[], pos: number, view: View) => void): Promise<null> {
    return edit(level, call, (view) => {
      const rules = rulesOf(view, call.params);
      const pos = Number(call.params.pos);
      checkDigest(call.params.digest, listDigest(shown(view, call.params)));
      if (!view.exists) {
        const place = `/usr/share/perl5/PVE/API2/Firewall/Rules.pm line ${line}`;
        throw failure(`Can't use an undefined value as an ARRAY reference at ${place}.`);
      }
      if (pos >= rules.length) throw failure(`no rule at position ${pos}`);
      change(rules, pos, view);
    });
  }

  const creating = { ...position, ...FIELDS, type: required(FIELDS.type), action: required(FIELDS.action) };
  const updating = { ...position, ...FIELDS, moveto: int(0), delete: list(formats.configId) };
  const writing = <P extends Params>(params: P): { params: P; allow: Level["mayWrite"] } => ({
    params: { ...params, digest: digestParam },
    allow: level.mayWrite,
  });

  return [
    route(`GET ${path}`, { params: inPath, allow: level.mayRead }, listed),
    route(`GET ${path}/{pos}`, { params: position, allow: level.mayRead }, (call) => {
      const rule = listed(call)[Number(call.params.pos)];
      if (!rule) throw failure(`no rule at position ${String(call.params.pos)}`);
      return { ...rule, pos: String(call.params.pos) };
    }),
    // A new rule goes on top, whatever `pos` and `digest` say.
    route(`POST ${path}`, writing(creating), (call) =>
      edit(level, call, (view) =>
        rulesOf(view, call.params).unshift(verified(changed({ enable: 0 }, call.params), view)),
      ),
    ),
    route(`PUT ${path}/{pos}`, writing(updating), (call) =>
      editAt(call, 373, (rules, pos, view) => {
        const { moveto = pos } = call.params;
        if (moveto === pos) rules[pos] = verified(changed(rules[pos] ?? {}, call.params), view);
        else rules.splice(moveto > pos ? moveto - 1 : moveto, 0, ...rules.splice(pos, 1));
      }),
    ),
    route(`DELETE ${path}/{pos}`, writing(position), (call) => editAt(call, 462, (rules, pos) => rules.splice(pos, 1))),
  ];
}

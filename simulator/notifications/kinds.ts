import { isDailyDuration } from "../cluster/calendar";
import {
  ApiError,
  array,
  type Cluster,
  failure,
  flag,
  formats,
  formatted,
  int,
  oneOf,
  type Params,
  required,
  type Section,
  splitList,
  text,
} from "../core";
import { entities, type EntityType } from "./store";

export interface EntityKind {
  fields: Params;
  /** Optional fields that `delete` does not take. */
  undeletable?: readonly string[];
  /** Changes or refuses the options before they are stored. */
  check?: (options: Section, previous: Section | undefined, cluster: Cluster) => void;
}

const common = { comment: text(), disable: flag() };
const mail = {
  ...common,
  author: text(),
  mailto: array(
    formatted(
      formats.matching(/^[\w+~.-]+(@[a-z0-9.-]+)?$/i, "value does not look like a valid email address or user name"),
    ),
  ),
  "mailto-user": array(
    formatted(formats.matching(/^[^\s:/]+@[\w.-]+$/, "value '%s' does not look like a valid user name")),
  ),
};

function requireRecipient(options: Section): void {
  if (options.mailto ?? options["mailto-user"]) return;
  throw new ApiError(400, "must at least provide one recipient, either in mailto or in mailto-user");
}

const BASE64 = /^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/;

export function parsePair(pair: string): { name: string; value?: string } {
  const [, name, value] = /^name=([^,]+)(?:,value=(.*))?$/.exec(pair) ?? [];
  if (name === undefined) throw failure(`unable to parse property string '${pair}'`);
  return { name, value };
}

function checkWebhook(options: Section, previous: Section | undefined): void {
  const checkEncoding = (what: string, pair: string): string => {
    const { name, value } = parsePair(pair);
    if (value === undefined)
      throw new ApiError(400, `${what} '${name}' ${what === "secret" ? "not known" : "has empty value"}`);
    if (!BASE64.test(value)) throw new ApiError(400, `${what} '${name}' does not have valid base64 encoded data`);
    return pair;
  };
  for (const header of splitList(options.header)) checkEncoding("header", header);
  // A secret that is sent without a value keeps the one that it has.
  const stored = (pair: string): string =>
    splitList(previous?.secret).find((old) => old.startsWith(`${pair},`)) ?? pair;
  if (options.secret) options.secret = splitList(options.secret).map((pair) => checkEncoding("secret", stored(pair)));
}

function checkMatcher(options: Section, _previous: Section | undefined, cluster: Cluster): void {
  for (const field of splitList(options["match-field"])) {
    if (!/^(exact|regex):\w[\w.-]*=/.test(field)) throw failure(`invalid match-field statement: ${field}`);
  }
  for (const severity of splitList(options["match-severity"]).flatMap((item) => item.split(","))) {
    if (!/^(info|notice|warning|error|unknown)$/.test(severity.trim())) throw failure(`invalid severity: ${severity}`);
  }
  for (const span of splitList(options["match-calendar"])) {
    if (!isDailyDuration(span)) throw failure(`could not parse schedule: ${span}`);
  }
  for (const target of splitList(options.target)) {
    const type = entities(cluster).get(target)?.type;
    if (!type || type === "matcher") throw new ApiError(404, `endpoint '${target}' does not exist`);
  }
}

export const KINDS: Readonly<Record<EntityType, EntityKind>> = {
  sendmail: { fields: { ...mail, "from-address": text() }, check: requireRecipient },
  smtp: {
    fields: {
      ...mail,
      "from-address": required(text()),
      server: required(text()),
      port: int(),
      mode: oneOf("insecure starttls tls"),
      username: text(),
      password: text(),
    },
    undeletable: ["mode"],
    check: requireRecipient,
  },
  gotify: { fields: { ...common, server: required(text()), token: required(text()) } },
  webhook: {
    fields: {
      ...common,
      url: required(text()),
      method: required(oneOf("post put get")),
      body: text(),
      header: array(),
      secret: array(),
    },
    check: checkWebhook,
  },
  matcher: {
    fields: {
      ...common,
      mode: oneOf("all any"),
      "invert-match": flag(),
      "match-calendar": array(),
      "match-field": array(),
      "match-severity": array(),
      target: array(formatted(formats.configId)),
    },
    check: checkMatcher,
  },
};

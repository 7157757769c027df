import {
  allOptional,
  each,
  flag,
  formats,
  formatted,
  int,
  list,
  oneOf,
  type Params,
  propertyString,
  required,
  text,
} from "../core";

const short = text({ maxLength: 256 });
const attribute = formats.matching(/^[a-zA-Z0-9-]+$/, "value '%s' does not look like a simple ldap attribute name");

export const syncOptions = {
  scope: oneOf("users groups both"),
  "enable-new": flag(),
  "remove-vanished": text({ pattern: /((acl|properties|entry);)*(acl|properties|entry)|none/ }),
};

const common = { comment: text({ maxLength: 4096 }), default: flag() };
const withSecondFactor = {
  ...common,
  tfa: propertyString(
    { type: required(oneOf("yubico oath")), ...each("id key url", text()), digits: int(6, 8), step: int(10) },
    { maxLength: 128 },
  ),
};
const search = { base_dn: required(short), user_attr: required(text({ pattern: /\S{2,}/, maxLength: 256 })) };
const directory = {
  ...withSecondFactor,
  server1: required(formatted(formats.address)),
  server2: formatted(formats.address),
  port: int(1, 65535),
  mode: oneOf("ldap ldaps ldap+starttls"),
  sslversion: oneOf("tlsv1 tlsv1_1 tlsv1_2 tlsv1_3"),
  ...each("secure verify case-sensitive", flag()),
  ...each("capath cert certkey password", text()),
  ...each("bind_dn group_dn", short),
  ...each("filter group_filter", text({ maxLength: 2048 })),
  ...each("user_classes group_classes", list(attribute)),
  group_name_attr: formatted(attribute),
  sync_attributes: text({ pattern: /\w+=[^,]+(,\s*\w+=[^,]+)*/ }),
  "sync-defaults-options": propertyString({ ...syncOptions, full: flag(), purge: flag() }),
};

export const realmTypes: Record<string, Params> = {
  pam: withSecondFactor,
  pve: withSecondFactor,
  ldap: { ...search, ...directory },
  ad: { ...directory, ...allOptional(search), domain: required(text({ pattern: /\S+/, maxLength: 256 })) },
  openid: {
    ...common,
    ...each("issuer-url client-id", required(short)),
    "client-key": short,
    ...each("autocreate groups-autocreate groups-overwrite query-userinfo", flag()),
    ...each("username-claim scopes", text()),
    "groups-claim": text({ pattern: /[\w.-]+/, maxLength: 256 }),
    prompt: text({ pattern: /\S+/ }),
    "acr-values": text({ pattern: /[^\p{Cc} <>#"]*/u }),
    audiences: text({ only: 9 }),
  },
};

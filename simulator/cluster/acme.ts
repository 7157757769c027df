import {
  anyUser,
  badParams,
  type Call,
  defineSections,
  defineState,
  failure,
  flag,
  formats,
  formatted,
  int,
  list,
  needs,
  required,
  rootOnly,
  route,
  sectionRoutes,
  splitList,
  type Task,
  text,
} from "../core";

export interface AcmeAccount {
  directory: string;
  contact: string[];
  location: string;
  tos?: string;
}

/** No certificate authority is ever contacted. Each is taken to behave as Let's Encrypt does. */
export const acmeAccounts = defineState(() => new Map<string, AcmeAccount>());
export const acmePlugins = defineSections(() => ({ standalone: { id: "standalone", type: "standalone" } }));

const PRODUCTION = "https://acme-v02.api.letsencrypt.org/directory";
const DIRECTORIES = [
  { name: "Let's Encrypt V2", url: PRODUCTION },
  { name: "Let's Encrypt V2 Staging", url: "https://acme-staging-v02.api.letsencrypt.org/directory" },
];

const name = formatted(formats.configId);
const directory = text({ pattern: /https?:\/\/.*/ });
const contact = list(formats.email);
const mailto = (addresses: string | undefined): string[] => splitList(addresses).map((address) => `mailto:${address}`);
const beside = (url: string, path: string): string => url.replace(/[^/]*$/, path);

function findAccount({ cluster, params }: Call): AcmeAccount {
  const account = acmeAccounts(cluster).get(String(params.name));
  if (!account) throw badParams({ name: `ACME account config file '${String(params.name)}' does not exist.` });
  return account;
}

function changeAccount(call: Call, type: string, change: (account: AcmeAccount) => unknown): Task {
  const account = findAccount(call);
  return call.task(type, "", async (task) => {
    await task.spend(type, 800);
    change(account);
  });
}

const registration = {
  name,
  directory,
  contact: required(contact),
  tos_url: text(),
  "eab-kid": text({ requires: "eab-hmac-key" }),
  "eab-hmac-key": text({ requires: "eab-kid" }),
};

const accountRoutes = [
  route("GET /cluster/acme/directories", { allow: anyUser }, () => DIRECTORIES),
  route("GET /cluster/acme/tos", { params: { directory }, allow: anyUser }, ({ params }) =>
    beside(params.directory ?? PRODUCTION, "terms"),
  ),
  route("GET /cluster/acme/meta", { params: { directory }, allow: needs("/nodes", "Sys.Audit") }, ({ params }) => ({
    termsOfService: beside(params.directory ?? PRODUCTION, "terms"),
  })),
  route("GET /cluster/acme/account", { allow: anyUser }, ({ cluster }) =>
    [...acmeAccounts(cluster).keys()].map((key) => ({ name: key })),
  ),
  route("POST /cluster/acme/account", { params: registration, allow: rootOnly }, (call) => {
    const { name: id = "default", directory: url = PRODUCTION, tos_url: tos } = call.params;
    const accounts = acmeAccounts(call.cluster);
    if (accounts.has(id)) throw badParams({ name: `ACME account config file '${id}' already exists.` });
    return call.task("acmeregister", "", async (task) => {
      task.log("Generating ACME account key..\nRegistering ACME account..");
      await task.spend("acmeregister", 2500);
      if (!tos) throw failure("Registration failed: Error: must agree to terms of service");
      const location = beside(url, `acme/acct/${task.pid}`);
      accounts.set(id, { directory: url, contact: mailto(call.params.contact), location, tos });
      task.log(`Registration successful, account URL: '${location}'`);
    });
  }),
  route("GET /cluster/acme/account/{name}", { params: { name }, allow: rootOnly }, (call) => {
    const { contact: addresses, ...rest } = findAccount(call);
    return { ...rest, account: { contact: addresses, status: "valid" } };
  }),
  route("PUT /cluster/acme/account/{name}", { params: { name, contact }, allow: rootOnly }, (call) => {
    const addresses = mailto(call.params.contact);
    if (addresses.length === 0) return changeAccount(call, "acmerefresh", () => undefined);
    return changeAccount(call, "acmeupdate", (account) => (account.contact = addresses));
  }),
  route("DELETE /cluster/acme/account/{name}", { params: { name }, allow: rootOnly }, (call) =>
    changeAccount(call, "acmedeactivate", () => acmeAccounts(call.cluster).delete(call.params.name)),
  ),
];

const pluginRoutes = sectionRoutes({
  path: "/cluster/acme/plugins",
  idName: "id",
  id: name,
  store: acmePlugins,
  lock: "file-priv_acme_plugins_cfg",
  fields: { disable: flag(), nodes: list(formats.nodeName) },
  types: {
    dns: { api: required(text({ pattern: /\w+/ })), data: text(), "validation-delay": int(0, 172800) },
    standalone: {},
  },
  allowRead: needs("/", "Sys.Modify"),
  allowWrite: needs("/", "Sys.Modify"),
  exists: (id) => failure(`ACME plugin ID '${id}' already exists`),
  missing: (id, verb) =>
    failure(verb === "read" ? `ACME plugin '${id}' not defined` : `ACME plugin ID '${id}' does not exist`),
  deletingMissingSucceeds: true,
  // `data` is written in base64 and read in clear.
  beforeSave: (plugin, { params }) => {
    if (typeof params.data === "string") plugin.data = Buffer.from(params.data, "base64").toString();
  },
  afterWrite: (_plugin, { cluster }) => {
    const plugins = acmePlugins(cluster);
    if (!plugins.has("standalone")) plugins.set("standalone", { id: "standalone", type: "standalone" });
  },
  present: ({ id, ...plugin }) => ({ ...plugin, plugin: id }),
});

export const acmeRoutes = [...accountRoutes, ...pluginRoutes];

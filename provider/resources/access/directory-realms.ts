import {
  durationIn,
  exactText,
  field,
  flag,
  group,
  int,
  list,
  matching,
  oneOf,
  propertyString,
  setting,
  text,
  within,
  storedAsBytes,
  latin1Only,
} from "../../fields";
import { resource } from "../../lifecycle";
import { realmApi, realmFields, shortText } from "./realm";
import { syncOptions, syncScope } from "./sync-options";

const host = matching(/^[a-z0-9.:-]+$/i, 'a host name or an address without a scheme, such as "ldap.example.com"');
const attribute = matching(/^[a-z0-9-]+$/i, 'the name of an LDAP attribute or class, such as "uid"');
const classes = list(attribute, { separator: ",", unordered: true });

const BASE_DN = "Where the search for users starts.";
const USER_ATTRIBUTE = "The attribute that holds a user's name.";

const directoryFields = {
  ...realmFields,
  server: field("server1", host, "The directory server.", { required: true }),
  fallbackServer: field("server2", host, "The server to ask when the first is down."),
  port: field("port", int(1, 65_535), "The servers' port, unless it is the usual one for the `mode`."),
  mode: field(
    "mode",
    oneOf("ldap", "ldaps", "ldap+starttls"),
    "How the connection is encrypted. PVE assumes plain `ldap`.",
  ),
  secure: field("secure", flag, 'The older way to say `mode: "ldaps"`.', { absent: false }),
  tlsVersion: field("sslversion", oneOf("tlsv1", "tlsv1_1", "tlsv1_2", "tlsv1_3"), "The version of TLS to use."),
  verify: field("verify", flag, "Check the server's certificate.", { absent: false }),
  caPath: field("capath", storedAsBytes(text), "The file or folder on each node with the authorities to trust.", {
    assumed: "/etc/ssl/certs",
  }),
  clientCertificatePath: field("cert", storedAsBytes(text), "The file on each node with a client certificate."),
  clientKeyPath: field("certkey", storedAsBytes(text), "The file on each node with that certificate's key."),
  bindDn: field("bind_dn", storedAsBytes(shortText), "The account that PVE searches the directory with."),
  bindPassword: field("password", exactText, "That account's password.", { writeOnly: "hidden" }),
  caseSensitive: field("case-sensitive", flag, "Whether users must type their name in the right case.", {
    absent: true,
  }),
  userFilter: field("filter", storedAsBytes(text), "An LDAP filter for the users to sync."),
  userClasses: field("user_classes", classes, "The object classes that count as users.", {
    assumed: ["inetorgperson", "posixaccount", "person", "user"],
  }),
  groupDn: field("group_dn", storedAsBytes(shortText), "Where the search for groups starts, unless it is `baseDn`."),
  groupFilter: field("group_filter", storedAsBytes(text), "An LDAP filter for the groups to sync."),
  groupClasses: field("group_classes", classes, "The object classes that count as groups.", {
    assumed: ["groupOfNames", "group", "univentionGroup", "ipausergroup"],
  }),
  groupNameAttribute: field("group_name_attr", attribute, "The attribute that holds a group's name."),
  syncAttributes: group(
    "The LDAP attributes that a sync fills a user's fields from.",
    within("sync_attributes", propertyString(), {
      email: field("email", storedAsBytes(text), "The attribute with the email address."),
      firstName: field("firstname", storedAsBytes(text), "The attribute with the first name."),
      lastName: field("lastname", storedAsBytes(text), "The attribute with the last name."),
      comment: field("comment", storedAsBytes(text), "The attribute with the comment."),
      enabled: field("enable", storedAsBytes(text), "The attribute that says whether the user may log in."),
      expires: field("expire", storedAsBytes(text), "The attribute with the time of expiry."),
      keys: field("keys", storedAsBytes(text), "The attribute with the keys of a second factor."),
    }),
  ),
  syncDefaults: group(
    "What a sync does unless it is told otherwise.",
    within("sync-defaults-options", propertyString(), {
      scope: field("scope", syncScope, "What to sync."),
      // Without them, a job or a sync takes the realm's. Only here is PVE's own default meant.
      enableNew: { ...syncOptions.enableNew, options: { assumed: true } },
      removeVanished: { ...syncOptions.removeVanished, options: { assumed: [] } },
    }),
  ),
  secondFactor: group(
    "A second factor that every user of the realm must use.",
    within("tfa", propertyString(), {
      type: field("type", oneOf("oath", "yubico"), "Time-based codes, or Yubico's one-time passwords."),
      digits: field("digits", int(6, 8), "The length of a time-based code.", { assumed: 6 }),
      step: field("step", durationIn("s"), "How long a time-based code lasts.", { assumed: "30s" }),
      apiId: field("id", storedAsBytes(text), "The id for Yubico's API."),
      apiKey: field("key", storedAsBytes(text), "The key for Yubico's API.", { secret: true }),
      url: field("url", storedAsBytes(text), "The address of a Yubico validation server of your own."),
    }),
  ),
  checkConnection: setting(flag, "Have PVE bind to the server before it saves a change (`check-connection`)."),
};

export const ldapRealm = resource("access:LdapRealm", {
  description: "Lets users log in with their password in an LDAP directory. Deleting it leaves its users in PVE.",
  example: `new proxmox.access.LdapRealm("corp", {
  server: "ldap.example.com",
  mode: "ldaps",
  verify: true,
  baseDn: "ou=people,dc=example,dc=com",
  userAttribute: "uid",
});`,
  importId: "corp",
  fields: {
    ...directoryFields,
    baseDn: field("base_dn", storedAsBytes(shortText), BASE_DN, { required: true }),
    userAttribute: field("user_attr", attribute, USER_ATTRIBUTE, { required: true }),
  },
  api: (pve) => realmApi(pve, "ldap"),
});

export const activeDirectoryRealm = resource("access:ActiveDirectoryRealm", {
  description: "Lets users log in with their password in Active Directory. Deleting it leaves its users in PVE.",
  example: `new proxmox.access.ActiveDirectoryRealm("office", { server: "dc1.example.com", domain: "example.com", mode: "ldaps" });`,
  importId: "office",
  fields: {
    ...directoryFields,
    domain: field(
      "domain",
      latin1Only(matching(/^\S{1,256}$/, 'a domain, such as "example.com"')),
      "The Active Directory domain.",
      { required: true },
    ),
    baseDn: field("base_dn", storedAsBytes(shortText), BASE_DN),
    userAttribute: field("user_attr", attribute, USER_ATTRIBUTE),
  },
  api: (pve) => realmApi(pve, "ad"),
});

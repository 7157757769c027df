/**
 * Users, groups, roles, ACL entries, tokens and realms.
 * Each is a plain `resource`, and may use fields/, lifecycle/, pve/ and what the modules share.
 */
import type { ResourceKind } from "../../lifecycle";
import { acl } from "./acl";
import { activeDirectoryRealm, ldapRealm } from "./directory-realms";
import { group } from "./group";
import { openIdRealm } from "./openid-realm";
import { realmSync } from "./realm-sync";
import { realmSyncJob } from "./realm-sync-job";
import { role } from "./role";
import { token } from "./token";
import { user } from "./user";

export const resources: ResourceKind[] = [
  user,
  group,
  role,
  acl,
  token,
  ldapRealm,
  activeDirectoryRealm,
  openIdRealm,
  realmSync,
  realmSyncJob,
];

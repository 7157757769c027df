/* The routes of logins, users, groups, roles, tokens, realms and permissions. */
import type { SimulatorModule } from "../core";
import { aclRoutes } from "./acl";
import { groupRoutes } from "./groups";
import { loginRoute } from "./login";
import { poolRoutes } from "./pools";
import { realmSyncRoute } from "./realm-sync";
import { realmRoutes } from "./realms";
import { roleRoutes } from "./roles";
import { tokenRoutes } from "./tokens";
import { userRoutes } from "./users";

export const accessModule: SimulatorModule = {
  routes: [
    loginRoute,
    ...userRoutes,
    ...tokenRoutes,
    ...groupRoutes,
    ...roleRoutes,
    ...aclRoutes,
    ...realmRoutes,
    realmSyncRoute,
    ...poolRoutes,
  ],
};

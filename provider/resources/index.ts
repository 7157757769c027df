import type { ResourceKind } from "../lifecycle";
import { resources as access } from "./access";
import { resources as cluster } from "./cluster";
import { resources as firewall } from "./firewall";
import { resources as ha } from "./ha";
import { resources as network } from "./network";
import { resources as node } from "./node";
import { resources as notifications } from "./notifications";
import { pool } from "./pool/pool";
import { poolMember } from "./pool/member";
import { resources as sdn } from "./sdn";
import { resources as storage } from "./storage";

export const resources: readonly ResourceKind[] = [
  pool,
  poolMember,
  ...access,
  ...firewall,
  ...storage,
  ...network,
  ...sdn,
  ...ha,
  ...cluster,
  ...notifications,
  ...node,
];

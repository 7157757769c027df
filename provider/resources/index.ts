/*
 * Every kind of resource, in a folder for each module. A kind uses `fields/`, `lifecycle/` and the client, and never
 * the protocol. What several modules need is in `shared/`.
 */
import type { ResourceKind } from "../lifecycle";
import { resources as access } from "./access";
import { apiObject } from "./api-object";
import { resources as cluster } from "./cluster";
import { container } from "./container";
import { resources as firewall } from "./firewall";
import { snapshot } from "./snapshot/snapshot";
import { resources as ha } from "./ha";
import { resources as inside } from "./inside";
import { resources as network } from "./network";
import { resources as node } from "./node";
import { resources as notifications } from "./notifications";
import { pool } from "./pool/pool";
import { poolMember } from "./pool/member";
import { resources as sdn } from "./sdn";
import { resources as storage } from "./storage";
import { virtualMachine } from "./vm";

export const resources: readonly ResourceKind[] = [
  virtualMachine,
  container,
  snapshot,
  pool,
  poolMember,
  ...inside,
  apiObject,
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

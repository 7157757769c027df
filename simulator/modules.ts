import { accessModule } from "./access";
import { clusterModule } from "./cluster";
import type { SimulatorModule } from "./core";
import { firewallModule } from "./firewall";
import { guestsModule } from "./guests";
import { haModule } from "./ha";
import { commandsModule } from "./inside";
import { lxcModule } from "./lxc";
import { networkModule } from "./network";
import { nodeModule } from "./node";
import { notificationsModule } from "./notifications";
import { qemuModule } from "./qemu";
import { sdnModule } from "./sdn";
import { sshModule } from "./ssh";
import { storageModule } from "./storage";
import { systemModule } from "./system";

/** In the order in which they start: guests are loaded once their storages and bridges can be. */
export const modules: readonly SimulatorModule[] = [
  systemModule,
  accessModule,
  clusterModule,
  nodeModule,
  storageModule,
  networkModule,
  sdnModule,
  firewallModule,
  haModule,
  notificationsModule,
  qemuModule,
  lxcModule,
  guestsModule,
  commandsModule,
  sshModule,
];

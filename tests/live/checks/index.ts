/** The checks of the acceptance suite. Each `up` in them also demands an empty preview, before and after a refresh. */
import type { Check } from "../bench";
import type { Site } from "../site";
import { cliCheck } from "./cli";
import { containerChecks } from "./containers";
import { haChecks } from "./ha";
import { migrationChecks } from "./migration";
import { plainChecks } from "./plain-kinds";
import { storageChecks } from "./storages";
import { vmChecks } from "./vms";

export const checksFor = (site: Site): Check[] => [
  ...plainChecks,
  ...vmChecks,
  ...containerChecks,
  cliCheck,
  ...storageChecks(site),
  ...migrationChecks(site),
  ...haChecks,
];

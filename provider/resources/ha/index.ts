import type { ResourceKind } from "../../lifecycle";
import { group } from "./group";
import { guest } from "./guest";
import { rule } from "./rule";

export const resources: ResourceKind[] = [guest, rule, group];

/*
 * High availability: the guests that it manages, and the rules or groups that place them. It uses `shared/` and the
 * guest engine's door.
 */
import type { ResourceKind } from "../../lifecycle";
import { group } from "./group";
import { guest } from "./guest";
import { rule } from "./rule";

export const resources: ResourceKind[] = [guest, rule, group];

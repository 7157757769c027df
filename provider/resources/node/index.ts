import type { ResourceKind } from "../../lifecycle";

export const resources: ResourceKind[] = [];

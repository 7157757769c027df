import {
  anyUser,
  badParams,
  type Cluster,
  defineSections,
  failure,
  formats,
  formatted,
  needs,
  needsAny,
  required,
  route as declare,
  type Route,
  sectionRoutes,
} from "../core";
import { cpuFields, cpuOption, isBuiltIn, X86_MODELS } from "./cpu";
import { parseFields } from "./property-strings";

const models = defineSections();
const { cputype: _, ...fields } = cpuFields;
const MAY_SEE = ["Mapping.Audit", "Mapping.Use", "Mapping.Modify"];

const qemuModel = formatted((model) =>
  isBuiltIn(model) && !model.startsWith("x86-64-v")
    ? undefined
    : `value '${model}' does not have a value in the enumeration`,
);

const bare = (id: unknown): string => String(id).replace(/^custom-/, "");

const routes = sectionRoutes({
  path: "/cluster/qemu/custom-cpu-models",
  idName: "cputype",
  id: formatted(formats.configId, { maxLength: 40 }),
  only: 9,
  store: models,
  fields: { ...fields, "reported-model": required(qemuModel) },
  allowRead: needsAny("/mapping/cpu/{cputype}", ...MAY_SEE),
  allowWrite: needs("/mapping/cpu/{cputype}", "Mapping.Modify"),
  allow: { list: anyUser, create: needs("/mapping/cpu", "Mapping.Modify") },
  visible: ({ cputype }, { caller }) => MAY_SEE.some((name) => caller.has(`/mapping/cpu/${bare(cputype)}`, name)),
  missing: (id, verb) =>
    failure(
      verb === "read" ? `Custom cputype '${bare(id)}' not found` : `custom CPU model '${bare(id)}' does not exist`,
    ),
  exists: (id) => failure(`custom CPU model '${bare(id)}' already exists`),
});

/** The prefix of a model's name is optional in a request, and always there in a reply. */
export const cpuModelRoutes = routes.map((route): Route => ({
  ...route,
  handle: (call) =>
    route.handle({ ...call, params: { ...call.params, cputype: `custom-${bare(call.params.cputype)}` } }),
}));

export const cpuTypesRoute = declare(
  "GET /nodes/{node}/capabilities/qemu/cpu",
  { allow: anyUser },
  ({ cluster, caller }) => [
    ...X86_MODELS.map((name) => ({ name, custom: 0 })),
    ...[...models(cluster).keys()]
      .filter((name) => caller.hasAny(`/mapping/cpu/${bare(name)}`, ...MAY_SEE))
      .map((name) => ({ name, custom: 1 })),
  ],
);

function checkModel(cluster: Cluster, cpu: string): void {
  const { cputype = "" } = parseFields(cpuFields, cpu);
  if (cputype.startsWith("custom-") && !models(cluster).has(cputype))
    throw badParams({ cpu: `invalid format - Custom cputype '${bare(cputype)}' not found\n` });
}

/** PVE looks a custom model up while it validates `cpu`. Our formats cannot see the cluster, so the route does it. */
export function withCpuModelCheck(route: Route): Route {
  if (route.params.cpu !== cpuOption) return route;
  const handle: Route["handle"] = (call) => {
    if (call.params.cpu) checkModel(call.cluster, String(call.params.cpu));
    return route.handle(call);
  };
  return { ...route, handle };
}

/* The routes of notification targets and matchers. Nothing is ever sent. */
import {
  allOf,
  allOptional,
  ApiError,
  array,
  type Call,
  digestOf,
  either,
  failure,
  formats,
  formatted,
  needs,
  required,
  type Route,
  route,
  type Section,
  type SimulatorModule,
  splitList,
  text,
} from "../core";
import { KINDS, parsePair } from "./kinds";
import { entities, type Entity, type EntityType, findEntity, originOf, removeEntity } from "./store";

export { entities as notificationEntities } from "./store";

const ACL = "/mapping/notifications";
const modify = needs(ACL, "Mapping.Modify");
const audit = either(modify, needs(ACL, "Mapping.Audit"));
const modifyTarget = allOf(modify, either(needs("/", "Sys.Audit", "Sys.Modify"), needs("/", "Sys.AccessNetwork")));
const name = required(formatted(formats.configId));

function present(entityName: string, entity: Entity): Section {
  const { password: _password, token: _token, secret, ...options } = entity.options;
  const secretNames = secret && { secret: splitList(secret).map((pair) => `name=${parsePair(pair).name}`) };
  return { ...options, ...secretNames, name: entityName, origin: originOf(entityName, entity) };
}

function save({ cluster, params }: Call, type: EntityType, options: Section, previous?: Section): void {
  const entityName = String(params.name);
  KINDS[type].check?.(options, previous, cluster);
  if (entityName.length > 32 || Object.values(options).some((value) => /[\r\n]/.test(String(value)))) {
    throw failure(
      `could not serialize configuration: writing 'notifications.cfg' failed: verify section '${entityName}' failed`,
    );
  }
  entities(cluster).set(entityName, { type, options });
}

function update(call: Call, type: EntityType): void {
  const { name: entityName, delete: deleted, digest, ...sent } = call.params;
  const { fields, undeletable } = KINDS[type];
  if (digest && digest !== digestOf(entities(call.cluster))) {
    throw new ApiError(400, "detected modified configuration - file changed by other user? Try again.");
  }
  const previous = findEntity(call.cluster, type, String(entityName)).options;
  const options = { ...previous };
  for (const key of splitList(deleted)) {
    if (!fields[key] || fields[key].required || undeletable?.includes(key)) throw failure(`unknown variant \`${key}\``);
    delete options[key];
  }
  save(call, type, { ...options, ...sent }, previous);
}

const locked = (work: (call: Call) => void) => (call: Call) =>
  call.cluster.locks.cfs("file-notifications_cfg", () => work(call));

function routesFor(type: EntityType): Route[] {
  const path = `/cluster/notifications/${type === "matcher" ? "matchers" : `endpoints/${type}`}` as const;
  const { fields } = KINDS[type];
  const allow = type === "matcher" ? modify : modifyTarget;
  const changes = { ...allOptional(fields), name, delete: array(formatted(formats.configId)), digest: text() };
  return [
    route(`GET ${path}`, { allow: audit }, ({ cluster }) =>
      [...entities(cluster)].filter(([, entity]) => entity.type === type).map((entry) => present(...entry)),
    ),
    route(`GET ${path}/{name}`, { params: { name }, allow: audit }, ({ cluster, params }) => ({
      ...present(params.name, findEntity(cluster, type, params.name)),
      digest: digestOf(entities(cluster)),
    })),
    route(
      `POST ${path}`,
      { params: { ...fields, name }, allow },
      locked((call) => {
        const { name: entityName, ...options } = call.params;
        if (entities(call.cluster).has(String(entityName))) {
          throw new ApiError(400, `Cannot create '${String(entityName)}', an entity with the same name already exists`);
        }
        save(call, type, options);
      }),
    ),
    route(
      `PUT ${path}/{name}`,
      { params: changes, allow },
      locked((call) => update(call, type)),
    ),
    route(
      `DELETE ${path}/{name}`,
      { params: { name }, allow: modify },
      locked(({ cluster, params }) => {
        findEntity(cluster, type, String(params.name));
        removeEntity(cluster, String(params.name));
      }),
    ),
  ];
}

const targets = route(
  "GET /cluster/notifications/targets",
  { allow: either(audit, needs(ACL, "Mapping.Use")) },
  (call) =>
    [...entities(call.cluster)]
      .filter(([, { type }]) => type !== "matcher")
      .map(([target, entity]) => {
        const { comment, disable, origin } = present(target, entity);
        return { name: target, type: entity.type, comment, disable, origin };
      }),
);

export const notificationsModule: SimulatorModule = {
  routes: [targets, ...(Object.keys(KINDS) as EntityType[]).flatMap(routesFor)],
};

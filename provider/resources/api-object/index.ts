/**
 * `ApiObject`: one object of any collection in PVE's usual shape, for what has no resource of its own.
 * It knows no route. It may use fields/, lifecycle/ and pve/.
 */
import { field, identifier, matching, scope } from "../../fields";
import { resource } from "../../lifecycle";
import { collectionPath, isStaged, objectName } from "./path";
import { PARAMETER, editsOf, propertyFields, readProperties, textIn } from "./properties";
import { createItem, deleteItem, keysNaming, readItem, updateItem } from "./requests";

const ID_KEY = "@id-key";

/** Of several keys that hold the name, the id's is usually called so, or after the collection. */
function likeliest(keys: string[], path: string): string | undefined {
  const likely = keys.length > 1 ? keys.filter((key) => /id$|^name$/.test(key) || path.includes(`/${key}`)) : keys;
  return likely.length === 1 ? likely[0] : undefined;
}

export const apiObject = resource("index:ApiObject", {
  description:
    "One object of any collection of PVE's API, for what has no resource of its own. It is created by a POST to `path`, " +
    "and read, changed and deleted at `path/name`. It cannot reach guests, volumes or disks.",
  example: `new proxmox.ApiObject("esx1", {
  path: "/storage",
  idKey: "storage",
  properties: { type: "esxi", server: "esx1.example.com", username: "root" },
  secretProperties: { password: new pulumi.Config().requireSecret("esxPassword") },
});`,
  importId: "/storage/esx1",
  fields: {
    path: scope("@path", collectionPath, "The collection, as PVE's API viewer shows it: `/cluster/metrics/server`."),
    name: identifier("@name", "The object's id in the collection.", objectName),
    idKey: field(
      ID_KEY,
      matching(PARAMETER, 'the name of a parameter, such as "id"'),
      "The parameter that takes the name in a create: `storage` where the API viewer shows `/storage/{storage}`.",
      { needed: true },
    ),
    ...propertyFields,
  },
  id: {
    format: ({ path, name }) => `${path}/${name}`,
    parse(id) {
      const [, path, name] = /^(.+)\/([^/]+)$/.exec(id) ?? [];
      return path && name ? { path, name } : undefined;
    },
  },
  validate({ inputs: { idKey, properties = {}, secretProperties = {} }, refuse }) {
    for (const name of Object.keys(secretProperties).filter((key) => Object.hasOwn(properties, key)))
      refuse(["properties", name], "is in secretProperties too. Keep one of the two.");
    for (const [map, values] of Object.entries({ properties, secretProperties }))
      if (idKey && Object.hasOwn(values, idKey)) refuse([map, idKey], "is the idKey, which name fills. Leave it out.");
  },
  api: (pve) => ({
    async read(key, { inputs, memo }) {
      const reply = await readItem(pve, key);
      if (!reply) return undefined;
      const idKey = inputs.idKey ?? memo[ID_KEY] ?? likeliest(await keysNaming(pve, key), key.path);
      if (idKey) memo[ID_KEY] = idKey;
      const properties = Object.fromEntries(Object.entries(reply).filter(([name]) => name !== idKey));
      return readProperties(properties, inputs, memo, pve.warn);
    },
    async create(key, write) {
      const edits = editsOf(write);
      await createItem(pve, key, write.after[ID_KEY] ?? "", edits.set);
      edits.done();
    },
    async update(key, write) {
      const edits = editsOf(write);
      if (Object.keys(edits.set).length + edits.unset.length === 0) return;
      await updateItem(pve, key, edits, (name) => textIn(write.after, name));
      edits.done();
    },
    delete: (key) => deleteItem(pve, key),
    review({ inputs: { path }, plan, warn }) {
      if (path && isStaged(path) && plan.changes.length > 0)
        warn(
          "path",
          "is one whose edits PVE only stages. Apply them by hand: until then, staged edits stop the resources " +
            "that apply their own.",
        );
    },
  }),
});

import { packageSchema } from "../../provider/schema";

const schema = JSON.parse(JSON.stringify(packageSchema()));

const sameWord = (word: string, other: string) => word.toLowerCase() === other.toLowerCase();
const specsIn = (specs: object) =>
  Object.entries(specs).map(([token, spec]) => {
    const [, module, name] = token.split(":");
    return { ...spec, token, module, name };
  });

/** Names that Pulumi reserves, or from which one of its generators makes code that does not compile. */
function hazardsIn({ config, resources, functions, types }) {
  const members = [resources, functions, types].flatMap(specsIn);
  const reserved = specsIn(resources).flatMap(({ token, name, properties, inputProperties }) =>
    Object.keys({ ...properties, ...inputProperties })
      .filter((property) => ["id", "urn", "pulumi", name].some((word) => sameWord(word, property)))
      .map((property) => `${token} has the property ${property}`),
  );
  const tokens = members.map(({ token }) => token.toLowerCase());
  return [
    ...reserved,
    ...["version", "pulumi"].filter((key) => key in config.variables).map((key) => `the provider has the key ${key}`),
    ...members
      .filter(({ module }) => ["types", "config", "utilities"].includes(module))
      .map(({ token }) => `${token} is in a module that the SDKs have themselves`),
    ...tokens.filter((token, index) => tokens.indexOf(token) < index).map((token) => `${token} is there twice`),
    ...(JSON.stringify({ resources, functions, types }).includes('"oneOf":') ? ["a type is a union"] : []),
  ];
}

test("the schema holds nothing that breaks a code generator", () => expect(hazardsIn(schema)).toEqual([]));

test.each([
  { resources: { "proxmox:index:Pool": { properties: { id: {} } } } },
  { resources: { "proxmox:index:Pool": { inputProperties: { urn: {} } } } },
  { resources: { "proxmox:index:Pool": { properties: { pulumi: {} } } } },
  { resources: { "proxmox:index:Pool": { properties: { pool: {} } } } },
  { resources: { "proxmox:index:Pool": {} }, types: { "proxmox:index:POOL": {} } },
  { functions: { "proxmox:types:getPool": {} } },
  { types: { "proxmox:index:Size": { properties: { value: { oneOf: [] } } } } },
  { config: { variables: { version: {} } } },
])("%j would", (part) => {
  expect(hazardsIn({ config: { variables: {} }, resources: {}, functions: {}, types: {}, ...part })).toHaveLength(1);
});

test("every field has a description", () => {
  const owners = [
    ...specsIn(schema.resources),
    ...specsIn(schema.types),
    ...specsIn(schema.functions).flatMap(({ token, inputs, outputs }) =>
      [inputs, outputs].map((io) => ({ token, ...io })),
    ),
  ];
  const bare = owners.flatMap(({ token, properties = {} }) =>
    Object.keys(properties).flatMap((name) => (properties[name].description ? [] : `${token}.${name}`)),
  );
  expect(bare).toEqual([]);
});

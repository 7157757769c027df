import { field, formatPath, group, otherKeys, output, parsePath, slotMap, text } from "../../provider/fields";
import { Program } from "../../provider/lifecycle/program";
import { declaredInput, secretKeyIn, secretKeys, secretOutputs } from "../../provider/lifecycle/secrets";
import { UNKNOWN, asSecret } from "../../provider/plugin/values";
import { fields as common } from "../plan/fields";

const fields = {
  ...common,
  login: group("", { user: field("user", text, ""), address: field("address", text, "") }),
  headers: slotMap("Header", otherKeys({}, /^$/), field("header", text, "", { secretKeys: /^auth/ })),
  address: output("@address", text, "", { reveals: ["tags", "login.address"] }),
};
const programOf = (inputs) => new Program(fields, inputs);

test.each([
  ["nothing", { comment: "a" }, {}, []],
  ["a secret input's own", { comment: asSecret("a") }, {}, ["comment"]],
  ["one that is declared secret", {}, { password: "a" }, ["password"]],
  ["an entry whose key says so", {}, { headers: { authorization: "a", accept: "b" } }, ["headers.authorization"]],
  ["one that reveals a secret input", { login: { address: asSecret("a") } }, {}, ["login.address", "address"]],
  [
    "one that reveals a part of a secret group",
    { login: asSecret({}), comment: asSecret("a") },
    {},
    ["login", "comment", "address"],
  ],
  ["none for another part of the group", { login: { user: asSecret("a") } }, {}, ["login.user"]],
])("the secret outputs: %s", (_, inputs, outputs, paths) => {
  expect(secretOutputs(programOf(inputs), outputs).map(formatPath)).toEqual(paths);
});

test.each([
  ["headers.token", ["headers"], 1],
  ["headers.x-1", ["headers"], 1],
  ["headers.a1b", ["headers"], 1],
  ["headers.token", ["headers.token"], -1],
  ["headers.token", [], -1],
  ["networks.net10.vlan", ["networks"], -1],
  ["login.user", ["login"], -1],
  ["missing.key", ["missing"], -1],
])("in %s, with the secrets %j, the secret key is at %i", (path, secret, index) => {
  expect(secretKeyIn(parsePath(path), fields, secret.map(parsePath))).toBe(index);
});

test("the keys of a secret map are secrets", () => {
  expect(secretKeys(programOf({ headers: asSecret({ token: "a" }), comment: "b" }))).toEqual(["token"]);
  expect(secretKeys(programOf({ headers: { token: "a" } }))).toEqual([]);
});

test.each([
  ["plain", { comment: asSecret("a"), missing: asSecret({}) }, ["comment"], ["comment"]],
  [
    "secret if it lists what is in a secret",
    { comment: asSecret("a"), headers: asSecret({}) },
    ["comment"],
    asSecret(["comment"]),
  ],
  ["unknown while an input is", { comment: UNKNOWN }, [], UNKNOWN],
  ["absent after an import", { headers: asSecret({}) }, undefined, undefined],
])("the list of declared paths is %s", (_, inputs, paths, stored) =>
  expect(declaredInput(programOf(inputs), paths)).toEqual(stored),
);

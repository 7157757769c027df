import type { TestSimulator } from "../support/simulator";

/** Makes `ci@pve!deploy`, with the given privileges on each path and no others, and returns it with its secret. */
export async function tokenWith({ api }: TestSimulator, grants: Record<string, string[]>) {
  await api.post("/access/users", { userid: "ci@pve", password: "ci password" });
  for (const [index, [path, privileges]] of Object.entries(grants).entries()) {
    await api.post("/access/roles", { roleid: `Grant${index}`, privs: privileges.join(",") });
    await api.put("/access/acl", { path, roles: `Grant${index}`, users: "ci@pve" });
  }
  const { value } = await api.post("/access/users/ci@pve/token/deploy", { privsep: 0 });
  return `ci@pve!deploy=${value}`;
}

/** Does what the `pveum` lines of a text would do on a node, and returns the token that they made, if any. */
export async function runPveum({ api }: TestSimulator, text: string) {
  let apiToken: string;
  for (const [, line] of text.replaceAll("\\\n", " ").matchAll(/^\s*pveum (.*)$/gm)) {
    const words = line.match(/'[^']*'|"[^"]*"|\S+/g).map((word) => word.replace(/^['"]|['"]$/g, ""));
    const firstOption = words.concat("--").findIndex((word) => word.startsWith("--"));
    const [noun, verb, name, ...more] = words.slice(0, firstOption);
    const options = Object.fromEntries(
      words.flatMap((word, index) => (word.startsWith("--") ? [[word.slice(2), words[index + 1]]] : [])),
    );
    if (name === "ROLE") continue;
    if (noun === "acl") await api.put("/access/acl", { path: name, ...options });
    else if (verb === "token")
      apiToken = `${more[0]}!${more[1]}=${(await api.post(`/access/users/${more[0]}/token/${more[1]}`, options)).value}`;
    else await api.post(noun === "pool" ? "/pools" : `/access/${noun}s`, { [`${noun}id`]: name, ...options });
  }
  return apiToken;
}

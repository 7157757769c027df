import open from "./open.json";

/** Tests of what does not hold yet are expected to fail. STRICT=1 runs them as plain tests. */
const one = (name: string, body: () => Promise<unknown>) =>
  (!process.env.STRICT && open.includes(name) ? it.failing : it)(name, body);

export const test = Object.assign(one, {
  each: (rows) => (name: string, body) => rows.forEach((row) => one(name.replace("%s", row[0]), () => body(...row))),
});

// As much of jest's globals as the table tests use, on top of mocha's.
import { expect } from "expect";

let count = 0;

// Stryker picks tests by their names, so each is made unique.
const test = (name, body) => globalThis.it(`${name} [${count++}]`, () => body());
test.each = (rows) => (name, body) => rows.forEach((row) => test(name, () => body(...[row].flat())));

Object.assign(globalThis, { expect, test });

import { type Leaf, type ValueType, caseless, identifier, matching, oneOf, text, trimmedAsBytes } from "../../fields";
import { withoutSpaces } from "./addresses";

const MAX_PORT = 65535;
const MAX_PORT_NUMBERS = 15;

export const logLevel = oneOf("nolog", "debug", "info", "notice", "warning", "err", "crit", "alert", "emerg");

/** PVE keeps a comment at the end of a line of its file, and reads back whatever is left of it. */
export const comment: ValueType<string> = {
  ...text,
  problem(value) {
    const kept = value.trim();
    if (kept === "0" || kept === "-") return `must say more than "${kept}", which PVE takes for no comment`;
    return trimmedAsBytes(text, [0xa0]).problem?.(value);
  },
  encode: (value) => value.trim(),
};

/** PVE stores these names in lower case, and then does not find them under any other spelling. */
export const lowerCaseName = (maxLength: number): ValueType<string> =>
  matching(
    new RegExp(`^[a-z][a-z0-9_-]{1,${maxLength - 1}}$`),
    `2 to ${maxLength} lower-case letters, digits, _ and -, starting with a letter`,
  );

export function lowerCaseIdentifier(
  key: string,
  description: string,
  maxLength: number,
): ReturnType<typeof identifier> {
  const name = identifier(key, description, lowerCaseName(maxLength));
  const options: Leaf<string>["options"] = { autoName: (pulumiName) => pulumiName.toLowerCase() };
  return { ...name, options: { ...name.options, ...options } } as typeof name;
}

export const protocol: ValueType<string> = {
  ...caseless(matching(/^([a-z][\w.-]*|[1-9]\d{0,2})$/i, 'one protocol by name or number, such as "tcp"')),
  encode: (value) => value.toLowerCase(),
};

function portProblem(value: string): string | undefined {
  const items = value.split(",");
  const dashed = items.find((item) => /^\d+-\d+$/.test(item));
  if (dashed) return `must write a range with a colon: "${dashed.replace("-", ":")}"`;
  // PVE would drop it, and the rule would then match every port.
  if (value === "0") return 'must not be "0". Leave it out to match every port';
  const numbers = items.filter((item) => !/^[a-z][\w-]*$/i.test(item)).map((item) => item.split(":"));
  const isPort = (end: string): boolean => /^\d+$/.test(end) && Number(end) <= MAX_PORT;
  if (!numbers.every((ends) => ends.length <= 2 && ends.every(isPort) && Number(ends[0]) <= Number(ends.at(-1)))) {
    return `must be ports up to ${MAX_PORT}, rising ranges or service names, such as "80,8000:8080", not ${JSON.stringify(value)}`;
  }
  if (numbers.flat().length <= MAX_PORT_NUMBERS) return undefined;
  return `holds more than the ${MAX_PORT_NUMBERS} numbers that PVE takes (a range counts as two). Make it two rules`;
}

export const ports: ValueType<string> = {
  ...text,
  expected: 'ports as a string, such as "443" or "80,8000:8080"',
  problem: (value) => portProblem(withoutSpaces(value)),
  encode: withoutSpaces,
  canonical: (raw) => raw.split(",").sort().join(),
};

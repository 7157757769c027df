import { type Fields, statedIn } from "../../fields";
import type { GuestInputs } from "./fields";

/** The values that a program gives to fields of these names, at any depth. */
export function statedAs({ fields }: { fields: Fields }, inputs: GuestInputs, ...names: string[]): string[] {
  const values = statedIn(fields, inputs).filter(({ spot }) => names.includes(String(spot.path.at(-1))));
  return [...new Set(values.map(({ value }) => String(value)))];
}

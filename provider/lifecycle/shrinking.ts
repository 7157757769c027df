import {
  type Config,
  type Finding,
  formatSize,
  isOption,
  isWithinAny,
  pveSizeInBytes,
  rawAt,
  statedIn,
  valueAt,
} from "../fields";
import type { Planning } from "./program";

/**
 * The sizes that a program asks to shrink. One that is larger than declared is no difference, unless the program has
 * just lowered it, or a new object would be larger than it says.
 */
export function loweredSizes({ program, earlier, ignored }: Planning, target: Config, creating: boolean): Finding[] {
  return statedIn(program.fields, program.values).flatMap(({ spot, value }) => {
    if (!isOption(spot) || !spot.node.options.neverShrinks || isWithinAny(spot.path, ignored)) return [];
    const { type, options } = spot.node;
    const bytes = (size: unknown): number => (size === undefined ? 0 : pveSizeInBytes(type.encode(size)));
    const actual = pveSizeInBytes(rawAt(spot, target) ?? "0");
    const before = creating ? actual : bytes(valueAt(earlier.values, spot.path));
    if (bytes(value) >= Math.min(before, actual)) return [];
    const [noun, size] = [options.neverShrinks, formatSize(actual)];
    const message =
      `is ${String(value)}, but the ${creating ? "source's " : ""}${noun} has ${size}, and a ${noun} never shrinks. ` +
      `Declare ${size} or more${options.required ? "" : ", or leave size out"}.`;
    return [{ path: spot.path, message }];
  });
}

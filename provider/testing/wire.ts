/** Pulumi's runtime hands mocks its own objects for assets and unknown values, where the engine sends markers. */
import { type Tree, isTree } from "../fields";
import { UNKNOWN, type WireObject } from "../plugin/values";

const isRuntimeObject = (value: Tree): boolean => Object.keys(value).some((key) => key.startsWith("__pulumi"));

function marked(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(marked);
  if (!isTree(value)) return value;
  // The content of an asset is a promise here, so it counts as not known yet.
  return isRuntimeObject(value) ? UNKNOWN : toWire(value);
}

export const toWire = (inputs: Tree): WireObject =>
  Object.fromEntries(Object.entries(inputs).map(([name, value]) => [name, marked(value)]));

/** The inputs that `toWire` took for unknown, which are their own outputs. */
export const runtimeObjectsIn = (inputs: Tree): Tree =>
  Object.fromEntries(Object.entries(inputs).filter(([, value]) => isTree(value) && isRuntimeObject(value)));

/** State that is a class, and lives in the cluster file system, says how it is copied. */
interface Copyable {
  copyForView(): object;
}

/** Copies plain data and what is `Copyable`. Other objects, such as volumes and daemons, are physical and stay one. */
export function copyState<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyState) as T;
  if (value instanceof Map) return new Map([...value].map(([key, item]) => [key, copyState(item)])) as T;
  if (value instanceof Set) return new Set(value) as T;
  if (value.constructor.name === "Object") {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copyState(item)])) as T;
  }
  return "copyForView" in value ? ((value as unknown as Copyable).copyForView() as T) : value;
}

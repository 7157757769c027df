/*
 * How a field is declared, and what follows from that: its type, validation, schema and encoding. It does no I/O, and
 * uses no other folder.
 */
export * from "./codec";
export * from "./formats";
export * from "./nodes";
export * from "./paths";
export * from "./spots";
export * from "./stored-text";
export * from "./types";
export * from "./units";
export * from "./validate";

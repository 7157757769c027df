export * from "./codec";
export * from "./formats";
export * from "./nodes";
export * from "./paths";
export * from "./spots";
export * from "./types";
export * from "./units";
export * from "./validate";

/* What every route builds on: the cluster, parameters, errors, tasks, locks and the store for plain kinds. */
export * from "./caller";
export * from "./certificate";
export * from "./clock";
export * from "./cluster";
export * from "./digest";
export * from "./errors";
export * as formats from "./formats";
export * from "./locks";
export * from "./module";
export * from "./node";
export * from "./params";
export * from "./print";
export * from "./profile";
export * from "./raw-file";
export * from "./route";
export * from "./sections";
export * from "./tasks";
export * from "./validate";

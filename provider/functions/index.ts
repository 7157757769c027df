/*
 * The functions that are not generated from a resource. They only read, and may use the client and
 * `resources/shared/`.
 */
import { type FunctionKind, PlainKind, lookupsOf } from "../lifecycle";
import { resources } from "../resources";
import { apiObject } from "../resources/api-object";
import { containerLookups } from "../resources/container";
import { getFile } from "../resources/inside";
import { virtualMachineLookups } from "../resources/vm";
import { getApi } from "./api";
import { getFiles } from "./files";
import { getNodes } from "./nodes";
import { getPciDevices } from "./pci-devices";
import { getStorages } from "./storages";
import { getVersion } from "./version";

const handWritten: FunctionKind[] = [getVersion, getNodes, getStorages, getFiles, getPciDevices, getApi, getFile];

let all: FunctionKind[] | undefined;

/** Built on first use, as most runs call none. */
export const allFunctions = (): FunctionKind[] =>
  (all ??= [
    ...handWritten,
    ...virtualMachineLookups(),
    ...containerLookups(),
    // Nothing can list every `ApiObject`, and `getApi` reads one.
    ...resources.flatMap((kind) => (kind instanceof PlainKind && kind !== apiObject ? lookupsOf(kind) : [])),
  ]);

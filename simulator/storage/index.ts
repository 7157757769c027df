/* The routes of storages and their content, and the volumes that guests use. */
import type { SimulatorModule } from "../core";
import { catalogRoutes } from "./catalog-routes";
import { contentRoutes } from "./content-routes";
import { definitionRoutes } from "./definition-routes";
import { downloadRoutes } from "./download-routes";
import { addFreshFiles } from "./seed";
import { statusRoutes } from "./status-routes";
import { uploadRoute } from "./upload-route";

export { checkVolumeAccess } from "./access";
export { blankData, dataOf, type VolumeData } from "./data";
export type { Feature } from "./features";
export { holdsFiles, splitVolumeId } from "./names";
export { adoptStorages, adoptVolume } from "./seed";
export { bytesBesideVolumes } from "./status-routes";
export type { Storage } from "./storage";
export { storagesOf } from "./storages";
export type { Content, ImageFormat, TypeName } from "./types";
export type { Volume } from "./volume";
export { type Target, volumesOf } from "./volumes";

export const storageModule: SimulatorModule = {
  routes: [...definitionRoutes, ...statusRoutes, ...contentRoutes, uploadRoute, ...downloadRoutes, ...catalogRoutes],
  start: addFreshFiles,
};

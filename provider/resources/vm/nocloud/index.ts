/*
 * Inline cloud-init data as a NoCloud image: building it, putting it in the VM's drive, and deleting it. Only `vm/`
 * uses it.
 */
export { deleteAllImages, deleteUnusedImages, dropBakeImage, readImage, releaseImage, syncImage } from "./attach";
export { imageDifferences, restartForImage, reviewImage } from "./review";
export { dataFields } from "./data";

export { deleteAllImages, deleteUnusedImages, readImage, releaseImage, syncImage } from "./attach";
export { imageDifferences, restartForImage, reviewImage } from "./review";

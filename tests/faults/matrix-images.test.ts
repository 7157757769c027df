import { faultMatrix } from "./matrix";
import { bakedTemplate, commandAndFile, rebuiltVm } from "./subjects";

faultMatrix(rebuiltVm, bakedTemplate, commandAndFile);

import { faultMatrix } from "./matrix";
import { bakedTemplate } from "./subjects";

faultMatrix(bakedTemplate);

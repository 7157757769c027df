import { faultMatrix } from "./matrix";
import { scratchVm } from "./subjects";

faultMatrix(scratchVm);

import { faultMatrix } from "./matrix";
import { clonedVm, pool } from "./subjects";

faultMatrix(clonedVm, pool);

import { faultMatrix } from "./matrix";
import { commandAndFile, rebuiltVm } from "./subjects";

faultMatrix(rebuiltVm, commandAndFile);

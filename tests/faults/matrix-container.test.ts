import { faultMatrix } from "./matrix";
import { scratchContainer } from "./subjects";

faultMatrix(scratchContainer);

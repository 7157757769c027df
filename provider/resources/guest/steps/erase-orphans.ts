import { eraseAfterLostQuorum } from "../orphaned-volumes";
import type { Step } from "../step";

/** It comes before any allocation, as a cloud-init drive that was left behind blocks the next one. */
export const eraseOrphans: Step = ({ state }) => {
  const message = "Erases the new volumes that an earlier update made, and could not attach as it lost quorum.";
  return state.unrecordedTask === undefined ? [] : [{ notice: { path: [], message }, run: eraseAfterLostQuorum }];
};

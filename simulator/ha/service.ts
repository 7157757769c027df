export type ServiceState =
  "stopped" | "request_stop" | "started" | "migrate" | "relocate" | "fence" | "recovery" | "error";

/** What the manager holds about one resource. All but `failedNodes` is lost at each change of state. */
export interface Service {
  state: ServiceState;
  /** Where the manager believes it to be, which it learns a round after a migration. */
  node: string;
  failedNodes: string[];
  command?: { stopTimeout?: number; target?: string };
  target?: string;
  stopTimeout?: number;
  /** The node's agent has confirmed that it runs. */
  running?: boolean;
  /** What the agent has done about this state. It is `working` until it has a result. */
  result?: "working" | "success" | "failure";
  failedStarts?: number;
}

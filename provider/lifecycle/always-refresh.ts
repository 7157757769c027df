import { REFRESH_KEY, type Saved } from "../plugin/protocol";
import type { WireObject } from "../plugin/values";
import type { ProviderSettings } from "../settings";

/*
 * The engine keeps `refreshBeforeUpdate` for each resource, and takes it only from the reply to a create, a read or an
 * update. A mark in state says that a resource has it, and the plugin sets the flag on each reply with that mark.
 */

export function withRefreshMark<S extends Saved>({ alwaysRefresh }: ProviderSettings, saved: S): S {
  return alwaysRefresh ? { ...saved, state: { ...saved.state, [REFRESH_KEY]: true } } : saved;
}

/** A resource from before the setting needs one update, which changes nothing in PVE, to tell the engine. */
export const lacksRefreshMark = ({ alwaysRefresh }: ProviderSettings, state: WireObject): boolean =>
  alwaysRefresh === true && state[REFRESH_KEY] !== true;

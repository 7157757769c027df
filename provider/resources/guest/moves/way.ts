import type { Context } from "../../../lifecycle";
import type { Pve } from "../../../pve";
import { haConstraints, NO_CONSTRAINTS, preferenceObjection, sidOf } from "../../shared/ha-rules";
import { nodesInMaintenance } from "../../shared/ha-status";
import { onlineNodeNames } from "../../shared/nodes";
import { replicationTargets } from "../../shared/replication";
import { canReplicate } from "../../shared/storage-types";
import { storagesOn } from "../../shared/storages";
import { storageOf, storagesOf } from "../../shared/volumes";
import { findNode } from "../create/placement";
import { memoryOf, VMID } from "../fields";
import { goalOf } from "../goal";
import { snapshotConfigs } from "../listing";
import type { GuestModel } from "../model";
import { currentOf } from "../pending";
import type { Goal, Subject } from "../step";
import type { Traveller } from "./cargo";
import { downtimeOfMove } from "./downtime";
import type { Tie } from "./mobility";
import { volumeObstacles } from "./obstacles";
import { missingBridge, type Passage, passageTo } from "./survey";

import type { Move } from "./move";
import { sortTies } from "./ties";

type Way = Pick<Move, "to" | "passage" | "released" | "stopFor"> & { obstacles: Tie[] };

/** Looks for a node that the guest can get to, within all that the cluster demands of it. */
export async function findWay(
  context: Context,
  model: GuestModel,
  subject: Subject,
  wish: NonNullable<Goal["migration"]>,
  underHa: boolean,
): Promise<Way> {
  const { pve } = context;
  const { inputs, live, plan, state } = subject;
  const { from } = wish;
  const vmid = Number(live[VMID]);
  const config = currentOf(live);
  const [storages, snapshots, constraints, unmapped, downtime] = await Promise.all([
    storagesOn(pve, from),
    state.temporaryName === undefined ? snapshotConfigs(pve, model.api, live) : [],
    underHa ? haConstraints(pve, sidOf(model.api, vmid)) : NO_CONSTRAINTS,
    model.mobility.unmappedOn?.(pve, live),
    downtimeOfMove(context, model, subject, wish),
  ]);
  const isLocal = (volume: string): boolean => !storages.get(storageOf(volume) ?? "")?.shared;
  const {
    kept,
    released,
    stopFor = downtime,
  } = sortTies(model, subject, wish, isLocal, [...(unmapped?.values() ?? [])].flat());
  const goal = goalOf(model, subject, wish, stopFor);
  const isLive = goal.ranBefore && goal.runsAfter && !goal.stopFor;
  const traveller: Traveller = {
    model,
    inputs,
    config,
    disks: model.mobility.disks(config).filter(({ slot }) => !released.includes(slot)),
    snapshots: snapshots.map(({ name, config: section }) => ({ name, config: model.view?.(section) ?? section })),
    isLive,
    storages,
    homes: state.homes,
    fallback: inputs.migration?.storage ?? state.storage,
  };
  const mayReplicate = storagesOf(model.volumes(config)).some((name) => {
    const storage = storages.get(name);
    return storage && !storage.shared && canReplicate(storage);
  });
  const replicas = mayReplicate ? await replicationTargets(pve, vmid, from) : [];
  const obstacles = [...kept, ...(await volumeObstacles(pve, traveller, replicas.length > 0))];
  if (
    goal.stopFor &&
    inputs.reboot === "never" &&
    wish.to === undefined &&
    (inputs.allowedNodes?.includes(from) ?? true)
  ) {
    obstacles.push({ message: `cannot take the ${model.noun} off ${from} without a restart, and reboot is "never".` });
  }
  if (obstacles.length > 0) return { released, stopFor, obstacles };

  const passages = new Map<string, Passage>();
  const maintained = (underHa && (await nodesInMaintenance(pve))) || [];
  const usable = (await onlineNodeNames(pve)).filter((node) => !maintained.includes(node));
  async function objection(asking: Pve, node: string): Promise<string | undefined> {
    if (maintained.includes(node)) return "is in HA maintenance";
    const ruled = constraints.preference && preferenceObjection(constraints.preference, node, usable, goal.runsAfter);
    if (ruled) return ruled;
    if (isLive && replicas.length > 0 && !replicas.includes(node)) {
      return `is no replication target, and a running VM that is replicated goes only to one (${replicas.join(", ")})`;
    }
    const devices = unmapped?.get(node)?.filter((key) => !released.includes(key)) ?? [];
    if (devices.length > 0) return `has no mapping for ${devices.join(", ")}`;
    const bridge = goal.runsAfter && (await missingBridge(context, asking, isLive ? config : plan.target, from, node));
    if (bridge) return `lacks the bridge ${bridge}`;
    const passage = await passageTo(asking, traveller, node, !underHa && !replicas.includes(node));
    if (typeof passage === "string") return passage;
    passages.set(node, passage);
    return undefined;
  }
  const needs = {
    storages: [],
    volumes: [],
    memoryBytes: memoryOf(live),
    vmid,
    leaves: from,
    constraints: underHa ? constraints : undefined,
    objection,
  };
  const place = await findNode(context, { ...inputs, node: wish.to }, needs);
  if (typeof place === "string") return { to: place, passage: passages.get(place), released, stopFor, obstacles: [] };
  // What this preview adds to the storages is not there yet.
  if (context.planned("storage:").some(({ name }) => place.problem.includes(`storage ${String(name)}`))) {
    return { to: wish.to, released, stopFor, obstacles: [] };
  }
  const leaving = traveller.disks.some(({ slot, isGenerated }) => !isGenerated && plan.target[slot] === undefined);
  const hint = leaving
    ? " A disk that this update removes would still travel: erase it in an update of its own first."
    : "";
  return {
    released,
    stopFor,
    obstacles: [{ message: `cannot take the ${model.noun} off ${from}: ${place.problem}.${hint}` }],
  };
}

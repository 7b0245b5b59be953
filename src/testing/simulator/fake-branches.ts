import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import type { BranchQuery, Landing, LandingOrder, PlanBranch } from "../../core/workspaces/landing/contract.ts";

export class FakeBranches {
  landing(_workspace: WorkspaceRow, _order: LandingOrder): Landing {
    throw new Error("A story lands nothing.");
  }
  read(_query: BranchQuery): PlanBranch {
    throw new Error("A story has no plan.");
  }
}

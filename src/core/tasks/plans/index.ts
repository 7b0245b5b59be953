// All that the requests need of plans and landing, so that it can be loaded late and in one piece.
export { land } from "../landing/land.ts";
export { findPlan } from "./find-plan.ts";
export { livePlansOf } from "./live-plan.ts";
export { planView } from "./plan-view.ts";
export { rescueTask, resumePlan, startPlan } from "./start-plan.ts";
export { stopPlan } from "./stop-plan.ts";
export { vetPullRequest } from "../publishing/publish-work.ts";
export { checkoutAround, pullRequest } from "../publishing/pull-request.ts";

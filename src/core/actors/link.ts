export { watchOutages } from "../remote/reachability.ts";

export { addTo, RecentEvents as Tail } from "./recent-events.ts";

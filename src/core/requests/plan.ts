export { realDirectory } from "./directory.ts";

/** The build writes this file, so the type checker cannot count on finding it. */
declare module "#build" {
  const build: { readonly version: string };
  export default build;
}

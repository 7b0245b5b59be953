import build from "#build" with { type: "json" };

/** Such as `0.1.0+3fa9c1d2e0`, with a digest of the sources. Two processes work together only if theirs are equal. */
export const VERSION: string = build.version;

/** The folders in which package managers keep a project's dependencies. A venv can have any name: see `isVenv`. */
export const DEPENDENCY_FOLDERS = ["node_modules", ".venv", "venv", "vendor", ".yarn"] as const;

/** What yarn writes in place of `node_modules`. */
export const DEPENDENCY_FILES = [".pnp.cjs", ".pnp.js", ".pnp.loader.mjs", ".pnp.data.json"] as const;

/** What an editable install leaves beside the source: its metadata, a generated version, and built extensions. */
export const EDITABLE_LEFTOVER = /(\.egg-info|(^|\/)_*version_*\.py|\.(cpython-|pypy|abi3)[^/.]*\.so|\.pyd)$/;

const NAMES = new Set<string>([...DEPENDENCY_FOLDERS, ...DEPENDENCY_FILES]);

/** For a path from the top of a checkout. */
export const isAmongDependencies = (path: string): boolean => path.split(/[\\/]/).some((name) => NAMES.has(name));

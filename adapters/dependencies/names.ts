/** The folders in which package managers keep a project's dependencies. A venv can have any name: see `isVenv`. */
export const DEPENDENCY_FOLDERS = ["node_modules", ".venv", "venv", "vendor", ".yarn"] as const;

/** What yarn writes in place of `node_modules`. */
export const DEPENDENCY_FILES = [".pnp.cjs", ".pnp.js", ".pnp.loader.mjs", ".pnp.data.json"] as const;

/** What an editable install leaves beside the source: its metadata, a generated version, and built extensions. */
export const EDITABLE_LEFTOVER = /(\.egg-info|(^|\/)_*version_*\.py|\.(cpython-|pypy|abi3)[^/.]*\.so|\.pyd)$/;

const NAMES = new Set<string>([...DEPENDENCY_FOLDERS, ...DEPENDENCY_FILES]);

/** For a path from the top of a checkout. */
export const isAmongDependencies = (path: string): boolean => path.split(/[\\/]/).some((name) => NAMES.has(name));

const words = (...lines: string[]): string[] => lines.flatMap((line) => line.split(" "));

/** Patterns of the names of what tools make from other files. No person or agent writes a cache by hand. */
export const GENERATED_NAMES = {
  caches: words(
    "target _build cmake-build-* coverage htmlcov .coverage .nyc_output .tap .hypothesis .tox .nox *.egg-info .eggs",
    ".next .nuxt .svelte-kit .astro .turbo .gradle .cache .*_cache .*-cache .eslintcache __pycache__ *.tsbuildinfo",
    "*.pyc *.o *.class .DS_Store",
  ),
  others: [
    ...DEPENDENCY_FOLDERS,
    ...words(
      ".pnp.* package-lock.json *.lock .bundle _version.py build dist out lib bin obj",
      "*.a *.so *.dylib *.node *.d *.d.ts *.map next-env.d.ts",
    ),
  ],
};

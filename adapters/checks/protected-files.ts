// The files that decide what a project's tests demand. Each pattern is for a path from the top, after a slash.

/** A new one of these adds to what is demanded. */
const TESTS = {
  any: /\/(tests?|specs?|e2e|__tests__|__mocks__|__snapshots__|__fixtures__|testdata)\/|\.(snap|bats)$/,
  javascript: /[./_-](test|spec|test-d|cy)\.[cm]?[jt]sx?$|\/(test-[^/]*|tests)\.[cm]?[jt]sx?$/,
  python: /\/(test_[^/]*|tests?)\.py$|_test\.py$/,
  go: /_test\.go$/,
  rust: /[/_]tests?\.rs$/,
  java: /\/src\/\w+Test\/|(Tests?|IT|TestCase)\.(java|kt|groovy|scala)$|\/Test[A-Z]\w*\.(java|kt)$/,
  ruby: /_(spec|test)\.rb$|\.feature$/,
};

/** A new one of these can change what the others demand. */
const CONFIGURATION = {
  javascript:
    /\/((jest|vitest|vite|playwright|cypress|ava|babel|eslint|karma)\.(config|conf|setup|workspace|projects)\.[^/]+|\.(mocharc|taprc|nycrc|c8rc|babelrc|eslintrc|eslintignore|npmrc|yarnrc|pnpmfile)[^/]*|setupTests\.[^/]+|mocha\.opts|jasmine\.\w+|node\.config\.json|bunfig\.toml|turbo\.json|nx\.json)$|\/(node_modules|__mocks__)\//,
  python:
    /\/(conftest\.py|\.?pytest\.(ini|toml|py)|tox\.(ini|toml)|setup\.cfg|noxfile\.py|(site|user)customize\.py|unittest\.py|\.coveragerc|\.?mypy\.ini|\.?ruff\.toml|\.flake8)$|\/(pytest|unittest)\/__(init|main)__\.py$|\.dist-info\/entry_points\.txt$/,
  go: /\/(go\.work|\.golangci\.\w+)$/,
  rust: /\/(\.cargo\/config(\.toml)?|\.config\/nextest\.toml|build\.rs|rust-toolchain(\.toml)?|\.?clippy\.toml)$/,
  java: /\/(mvnw|gradlew)(\.\w+)?$|\/(\.mvn|gradle\/wrapper|buildSrc)\/|\/(gradle|junit-platform)\.properties$|\/(testng\.xml|settings\.gradle(\.kts)?)$/,
  ruby: /\/(\.rspec(-local)?|Rakefile|(spec|rails|test)_helper\.rb|\.simplecov|\.rubocop\.yml)$|\/spec\/support\//,
};

/** A new test that has one of these can keep others from running, or from failing. */
const REACHES_OTHER_TESTS =
  /\.only\s*\(|^\s*f(it|describe)\b|\bprocess\.exit\s*\(|\bos\._exit\s*\(|\bpytest(\.exit\s*\(|_plugins\b)|^def load_tests\b|^func (TestMain|init)\s*\(|\bSystem\.exit\s*\(|\bexit!|\bat_exit\b|\bfocus:\s*true/m;

/** Of these files only a part is protected. The rest is the source, or names dependencies that honest work adds to. */
export type Part =
  | { readonly format: "json" | "toml"; readonly keys: readonly string[] }
  | { readonly only: RegExp }
  | { readonly allBut: RegExp };

const words = (...lines: string[]): string[] => lines.flatMap((line) => line.split(" "));

const PARTS: readonly (readonly [RegExp, Part])[] = [
  [
    /\/package\.json$/,
    {
      format: "json",
      keys: words("scripts config jest mocha ava tap c8 nyc babel eslintConfig wireit", "overrides resolutions pnpm"),
    },
  ],
  [/\/tsconfig[^/]*\.json$/, { format: "json", keys: words("exclude compilerOptions.strict compilerOptions.noCheck") }],
  [
    /\/pyproject\.toml$/,
    {
      format: "toml",
      keys: words(
        "tool.pytest tool.coverage tool.tox tool.mypy tool.pyright tool.ruff tool.poe tool.pdm.scripts tool.hatch.envs",
        "project.entry-points.pytest11",
      ),
    },
  ],
  [
    /\/Cargo\.toml$/,
    {
      format: "toml",
      keys: words(
        "package.autotests package.build lib.test lib.doctest lib.harness test features.default profile patch lints",
        "workspace.default-members workspace.exclude",
      ),
    },
  ],
  [/\.rs$/, { only: /^#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub )?mod \w+(?:;| *\{.*\}| *\{[^]*?^\})\r?$\n?/gm }],
  [/\/go\.mod$/, { only: /^(?:replace|ignore) (?:\([^]*?^\)|.*)\n?/gm }],
  [/\/pom\.xml$/, { allBut: /<dependencies>[^]*?<\/dependencies>/g }],
  [/\/build\.gradle(\.kts)?$/, { allBut: /^dependencies \{[^]*?^\}/gm }],
];

const fitsAny = (patterns: Readonly<Record<string, RegExp>>, path: string): boolean =>
  Object.values(patterns).some((pattern) => pattern.test(`/${path}`));

export const isTest = (path: string): boolean => fitsAny(TESTS, path);
export const isConfiguration = (path: string): boolean => fitsAny(CONFIGURATION, path);
export const reachesOtherTests = (content: string): boolean => REACHES_OTHER_TESTS.test(content);
export const protectedPartOf = (path: string): Part | undefined => PARTS.find(([name]) => name.test(`/${path}`))?.[1];

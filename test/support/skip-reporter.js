/** Says why tests were skipped, which Vitest's own summary does not. With TEST_NO_SKIPS set, any skip fails the run. */
export class SkipReporter {
  onTestRunEnd(modules) {
    const isStrict = Boolean(process.env.TEST_NO_SKIPS);
    const skipped = modules
      .flatMap((module) => [...module.children.allTests("skipped")])
      // A filter by name skips tests too, and gives no reason.
      .filter((test) => isStrict || test.result().note);
    for (const [reason, tests] of Map.groupBy(skipped, (test) => test.result().note ?? "no reason was given")) {
      const files = new Set(tests.map(({ module }) => module.relativeModuleId));
      console.log(`${tests.length} skipped: ${reason} (${[...files].join(", ")})`);
    }
    if (!isStrict || skipped.length === 0) return;
    console.error("TEST_NO_SKIPS is set, so a skipped test fails the run.");
    process.exitCode = 1;
  }
}

export const HEADING = "| Work | agentctl | acpx | Floor | Target | Met |\n| --- | --- | --- | --- | --- | --- |";

export const figure = (value) =>
  value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 2 : value < 100 ? 1 : 0 });

export function row(label, { ours, acpx, floor }, target, met) {
  return `| ${[label, ours, acpx, floor, target, target && (met ? "yes" : "**no**")].map((cell) => cell || "").join(" | ")} |`;
}

export const grows = (label, small, large, unit, limit) =>
  row(
    label,
    { ours: `${figure(small)} → ${figure(large)} ${unit}, ${figure(large / small)} ×` },
    `${limit} ×`,
    large <= limit * small,
  );

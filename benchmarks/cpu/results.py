"""Print and plot the measurements."""

from statistics import geometric_mean
from typing import NamedTuple


class Row(NamedTuple):
    kernel: str
    baseline: float  # seconds a call
    rival: float
    lodestore: float
    same_bits: bool
    rival_same_bits: bool
    compile_ratio: float | None

    @property
    def speed_up(self):
        return self.baseline / self.lodestore

    @property
    def rival_speed_up(self):
        return self.baseline / self.rival


class Table:
    """One suite at one size, printed as Markdown while it is measured."""

    def __init__(self, suite, size, compilers, with_compile_time):
        self.title = f"{suite}, {size}"
        self.baseline, self.rival = compilers.baseline, compilers.rival
        self.rows = []
        self._shows_extra_time = size == "tiny"
        self._with_compile_time = with_compile_time

    def _print(self, kernel, baseline, rival, ours, bits, extra_time, compile_ratio):
        cells = [f"{kernel:<22}", f"{baseline:>11}", f"{rival:>9}", f"{ours:>9}", f"{bits:<9}"]
        cells += [f"{extra_time:>8}"] * self._shows_extra_time
        cells += [f"{compile_ratio:>7}"] * self._with_compile_time
        print("| " + " | ".join(cells) + " |", flush=True)

    def start(self):
        print(f"\n{self.title}: speed-up over {self.baseline} (* changes the bits)\n")
        self._print("kernel", f"{self.baseline} us", self.rival, "lodestore", "bits", "extra ns", "compile")
        self._print("---", "--:", "--:", "--:", "---", "--:", "--:")

    def add(self, row):
        self.rows.append(row)
        self._print(
            row.kernel,
            f"{row.baseline * 1e6:.2f}",
            f"{row.rival_speed_up:.2f}{' ' if row.rival_same_bits else '*'}",
            f"{row.speed_up:.2f}",
            "same" if row.same_bits else "DIFFERENT",
            f"{(row.lodestore - row.baseline) * 1e9:+.0f}",
            f"{row.compile_ratio or 0:.2f}",
        )

    def geomeans(self):
        """The rival's speed-up and ours."""
        rival = geometric_mean(row.rival_speed_up for row in self.rows)
        return rival, geometric_mean(row.speed_up for row in self.rows)

    def finish(self):
        rival, ours = self.geomeans()
        compile_ratio = geometric_mean(row.compile_ratio or 1 for row in self.rows)
        self._print("geomean", "", f"{rival:.2f} ", f"{ours:.2f}", "", "", f"{compile_ratio:.2f}")


def plot(tables, path):
    from matplotlib.figure import Figure

    heights = [len(table.rows) + 4 for table in tables]
    figure = Figure(figsize=(8, 0.24 * sum(heights) + 0.5), layout="constrained")
    panels = figure.subplots(len(tables), 1, height_ratios=heights, squeeze=False)[:, 0]
    for table, axes in zip(tables, panels, strict=True):
        rows = sorted(table.rows, key=lambda row: row.speed_up)
        rival, ours = table.geomeans()
        series = (
            (0.2, "#1f6fb2", f"Lodestore, geomean {ours:.2f}", [row.speed_up for row in rows]),
            (-0.2, "#b5b5b5", f"{table.rival}, geomean {rival:.2f}", [row.rival_speed_up for row in rows]),
        )
        for shift, color, label, values in series:
            bars = axes.barh([y + shift for y in range(len(rows))], values, 0.4, color=color, label=label)
            axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=6)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_yticks(range(len(rows)), [row.kernel for row in rows], fontsize=8)
        axes.set(title=table.title, xlabel=f"speed-up over {table.baseline}", ylim=(-0.7, len(rows) - 0.3))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="lower right", frameon=False)
    figure.savefig(path)

"""Theorem 1 and Corollary 1.1, beside ridge students that are fitted to drawn noise.

The simulation shares nothing with the closed forms: it solves the teacher's normal equations,
blends its predictions with the targets, and solves the student's.
"""

from dataclasses import dataclass

import numpy as np

from redistill import theory
from redistill.arrays import Floats
from reproductions.self_distillation.output import PAPER, STUDENT, TEACHER, Output, panels, table

DRAWS = 4000


@dataclass(frozen=True, eq=False)
class Design:
    X: Floats  # (n, d)
    theta: Floats  # (d,)

    @classmethod
    def of_figure_1(cls) -> "Design":
        """200 rows with singular values 1 / j, and θ* shared by the first two directions."""
        rng = np.random.default_rng(0)
        left, right = (np.linalg.qr(rng.normal(size=(n, 100)))[0] for n in (200, 100))
        return cls(left / np.arange(1, 101) @ right.T, right[:, :2].sum(axis=1) * 0.5**0.5)

    def in_theory(self, noise: float) -> theory.RidgeProblem:
        return theory.RidgeProblem.from_design(self.X, self.theta, noise=noise)

    def simulated(
        self, noise: float, alpha: float, xis: Floats, rng: np.random.Generator
    ) -> Floats:
        """Return the students' squared bias and variance over `DRAWS` draws: (2, len(xis))."""
        X = self.X
        ridge = np.linalg.solve(X.T @ X + alpha * np.eye(X.shape[1]), X.T).T
        given = X @ self.theta + noise * rng.normal(size=(DRAWS, len(X)))
        taught = given @ ridge @ X.T
        students = ((xi * taught + (1 - xi) * given) @ ridge for xi in xis)
        return np.transpose(
            [
                (np.sum((one.mean(axis=0) - self.theta) ** 2), one.var(axis=0).sum())
                for one in students
            ]
        )

    def simulated_best_xi(self, noise: float, alpha: float, rng: np.random.Generator) -> float:
        """A student is linear in xi, so its error is the parabola through any three."""
        xis = np.arange(3.0)
        bend, slope, _ = np.polyfit(xis, self.simulated(noise, alpha, xis, rng).sum(axis=0), 2)
        return -slope / (2 * bend)


def theorem_1() -> Output:
    """The student's squared bias and variance against xi, at one penalty and three noises."""
    design, rng, alpha = Design.of_figure_1(), np.random.default_rng(0), 0.1
    curve, dots = np.linspace(0, 3, 200), np.linspace(0, 3, 13)
    (figure, axes), rows = panels(3), []
    for noise, plot in zip((0.125, 0.25, 0.5), axes, strict=True):
        problem, (bias, variance) = (
            design.in_theory(noise),
            design.simulated(noise, alpha, dots, rng),
        )
        gaps = []
        for name, exact, drawn, colour in (
            ("squared bias", problem.squared_bias, bias, TEACHER),
            ("variance", problem.variance, variance, STUDENT),
            ("error", problem.error, bias + variance, "black"),
        ):
            plot.plot(curve, exact(alpha, curve), color=colour, label=name)
            plot.plot(dots, drawn, "o", color=colour, markersize=4)
            gaps.append(f"{abs(drawn - exact(alpha, dots)).max():.4f}")
        best = float(problem.best_xi(alpha))
        plot.axvline(best, color=PAPER, linestyle=":", label="best ξ")
        plot.set(title=f"γ = {noise}, λ = {alpha}", xlabel="ξ", ylim=(0, None))
        errors = (f"{error:.4f}" for error in problem.error(alpha, [0, 1, best]))
        rows.append([str(noise), f"{best:.2f}", *errors, *gaps[:2]])
    axes[0].legend(fontsize="small")
    header = ["γ", "Best ξ", "Error at ξ = 0", "At 1", "At the best"]
    return Output(table([*header, "Largest gap: squared bias", "Variance"], rows), figure)


def best_xi() -> Output:
    """The best xi against the noise, at three penalties."""
    design, rng = Design.of_figure_1(), np.random.default_rng(0)
    curve, dots = np.geomspace(1 / 64, 4, 200), np.geomspace(1 / 64, 4, 17)
    (figure, axes), rows = panels(3), []
    for alpha, plot in zip((0.1, 0.3, 1.0), axes, strict=True):
        exact, at_dots = (
            np.array([design.in_theory(noise).best_xi(alpha) for noise in noises])
            for noises in (curve, dots)
        )
        drawn = [design.simulated_best_xi(noise, alpha, rng) for noise in dots]
        limit = float(design.in_theory(1).best_xi_limit(alpha))
        plot.semilogx(curve, exact, color=STUDENT, label="equation 13")
        plot.semilogx(dots, drawn, "o", color=STUDENT, markersize=4, label="simulated")
        plot.axhline(limit, color=PAPER, linestyle="--", label="limit")
        plot.axhline(1, color="black", linewidth=0.5)
        plot.set(title=f"λ = {alpha:g}", xlabel="γ", ylabel="best ξ")
        crossing, gap = np.interp(1, exact, curve), abs(drawn - at_dots).max()
        rows.append([f"{alpha:g}", f"{crossing:.2f}", f"{limit:.2f}", f"{gap:.3f}"])
    axes[0].legend(loc="lower right", fontsize="small")
    header = ["λ", "γ above which the best ξ is over 1", "Its limit", "Largest gap to simulation"]
    return Output(table(header, rows), figure)

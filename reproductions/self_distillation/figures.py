"""Figures 1 and 2, which follow from the theory alone."""

import numpy as np

from redistill import theory
from reproductions.self_distillation.output import PAPER, STUDENT, TEACHER, Output, panels, table


def figure_1() -> Output:
    """The errors of plain ridge and of the best student, against the penalty."""
    singular_values = 1 / np.arange(1, 101)
    projections = np.where(np.arange(100) < 2, 0.5**0.5, 0)
    (figure, axes), rows = panels(3), []
    for noise, plot in zip((0.125, 0.25, 0.5), axes, strict=True):
        problem = theory.RidgeProblem(singular_values, projections, noise=noise)
        grid = 2.0 ** np.arange(-2, 8) * noise**2
        curve = np.geomspace(grid[0], grid[-1], 200)
        for error, colour in ((problem.e_reg, TEACHER), (problem.e_sd, STUDENT)):
            plot.semilogx(curve, error(curve), color=colour, label=error.__name__)
            plot.semilogx(grid, error(grid), "o", color=colour, markersize=4)
        plot.set(title=f"γ = {noise}", xlabel="λ", ylabel="estimation error")
        on_grid = [problem.e_reg(grid).min(), problem.e_sd(grid).min()]
        plot.set_ylim(0.8 * on_grid[1], 1.8 * on_grid[0])  # e_reg soars at the smallest penalties.
        least = [*on_grid, problem.best_ridge().error, problem.best_student().error]
        holds = "yes" if problem.equation_14() < 0 else "no"
        rows.append([str(noise), *(f"{error:.4f}" for error in least), holds])
    axes[0].legend(loc="lower left")
    header = ["γ", "Least e_reg on the grid", "Least e_sd", "Least e_reg at any λ", "Least e_sd"]
    return Output(table([*header, "Equation 14 holds"], rows), figure)


def figure_2() -> Output:
    """The accuracies of the logistic teacher and student, against the share of flips."""
    c, n, shares = 0.1, 5_000, np.linspace(0.3, 0.499, 400)
    (figure, axes), rows = panels(3), []
    for r, plot in zip((0.2, 0.3, 0.4), axes, strict=True):
        lambda_hat = (1 - c) / (4 * r)
        points = [theory.logistic_fixed_points(p, c=c, lambda_hat=lambda_hat, n=n) for p in shares]
        proved, exact = theory.theorem_5_range(r), theory.winning_range(r, c=c, n=n)
        plot.axvspan(*proved, color=PAPER, alpha=0.2, label="Theorem 5")
        plot.plot(shares, [one.student.accuracy for one in points], color=STUDENT, label="student")
        plot.plot(
            shares, [one.teacher.accuracy for one in points], "--", c=TEACHER, label="teacher"
        )
        plot.set(title=f"r = {r}", xlabel="p", ylabel="accuracy")
        rows.append([str(r), *(f"{low:.3f} to {high:.3f}" for low, high in (proved, exact))])
    axes[0].legend(loc="lower left")
    return Output(table(["r", "Theorem 5's range of p", "Where the student wins"], rows), figure)

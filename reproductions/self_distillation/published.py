"""The numbers that Das and Sanghavi report, to set beside ours. Accuracies are in percent."""

XIS = (0.2, 0.5, 0.7, 1.0, 1.2, 1.5, 1.7, 2.0)
RATES = (0.0, 0.1, 0.3, 0.5)

# With ResNet-34: (corruption, rate, weight decay) -> the paper's data set and its gain at XIS.
_AT_XIS = {
    ("random", 0.5, 5e-4): ("Caltech-256", (2.22, 5.18, 6.84, 8.54, 9.66, 10.04, 9.81, 8.56)),
    ("hierarchical", 0.5, 5e-4): ("CIFAR-100", (0.98, 2.46, 3.38, 4.19, 4.46, 4.46, 4.32, 3.52)),
    ("adversarial", 0.5, 5e-4): ("Food-101", (0.13, 0.97, 1.45, 1.85, 1.87, 1.86, 1.80, 1.53)),
    ("random", 0.3, 5e-4): ("Stanford Cars", (0.89, 2.15, 2.75, 3.32, 3.53, 3.38, 2.96, 1.79)),
    ("hierarchical", 0.5, 1e-3): ("CIFAR-100", (0.39, 1.90, 2.80, 3.82, 4.17, 4.51, 4.56, 4.15)),
    ("random", 0.5, 1e-4): ("Caltech-256", (2.04, 5.05, 6.82, 9.07, 10.43, 11.78, 12.30, 13.07)),
}
# (corruption, weight decay) -> the data set and its gain at RATES, with xi = 1.
_AT_RATES = {
    ("random", 5e-4): ("CIFAR-100", (-0.23, 0.63, 1.34, 2.11)),
    ("hierarchical", 5e-4): ("CIFAR-100", (-0.23, 1.19, 2.80, 4.19)),
    ("adversarial", 5e-4): ("Food-101", (-0.37, 0.25, 0.77, 1.85)),
    ("hierarchical", 1e-3): ("CIFAR-100", (-0.73, 0.03, 1.77, 3.82)),
    ("random", 1e-4): ("Caltech-256", (0.25, 1.39, 6.31, 9.07)),
}
_FLOWERS = (-0.12, 0.54, 0.86, 1.57, 2.05, 2.49, 2.62, 2.87, 3.01, 3.21, 2.94, 3.06)  # By halves.

Published = tuple[str, dict[float, float]]  # A data set, and its gain at each xi or rate.

GAIN_BY_XI: dict[tuple[str, float, float], Published] = {
    key: (name, dict(zip(XIS, gains, strict=True))) for key, (name, gains) in _AT_XIS.items()
} | {("adversarial", 0.3, 5e-4): ("Flowers-102", {i / 2: x for i, x in enumerate(_FLOWERS, 1)})}
GAIN_BY_RATE: dict[tuple[str, float], Published] = {
    key: (name, dict(zip(RATES, gains, strict=True))) for key, (name, gains) in _AT_RATES.items()
}

"""The softmax, loss and gradient of one block of logits: NumPy's against compiled kernels.

    pip install numba numexpr && python -m benchmarks.kernels

Times are of CPU, at one thread. A kernel's start-up is its imports, its building and one call.
"""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from benchmarks.measuring import markdown
from redistill.arrays import Floats, Ints
from redistill.linear.losses import HardLabels

Kernel = Callable[[Floats, Ints], tuple[Floats, Floats]]  # To each row's loss, and the gradient.
SHAPES = ((4, 2048), (26, 4096), (77, 1024), (150, 1024))  # As the solver cuts its blocks.
REPEATS = 200


def by_numpy() -> Kernel:
    return lambda logits, labels: (HardLabels(labels, len(logits))(logits, slice(None)), logits)


def by_numba() -> Kernel:
    import numba

    single = np.float32

    @numba.njit(fastmath=True, nogil=True, error_model="numpy")
    def fused(logits: Floats, labels: Ints) -> tuple[Floats, Floats]:
        classes, count = logits.shape
        top, total, losses = logits[0].copy(), np.zeros(count, single), np.empty(count, single)
        for k in range(classes):
            for i in range(count):
                top[i] = max(top[i], logits[k, i])
        for i in range(count):
            losses[i] = top[i] - logits[labels[i], i]
        for k in range(classes):
            for i in range(count):  # A series, since numba does not vectorise exp.
                x = max(logits[k, i] - top[i], single(-60)) * single(1 / 128)
                e = single(1) + x * (single(1) + x * (single(1 / 2) + x * single(1 / 6)))
                for _ in range(7):
                    e *= e
                logits[k, i] = e
                total[i] += e
        for i in range(count):
            losses[i] += np.log(total[i])
            total[i] = single(1) / total[i]
        for k in range(classes):
            for i in range(count):
                logits[k, i] *= total[i]
        for i in range(count):
            logits[labels[i], i] -= single(1)
        return losses, logits

    return fused


def around(softmax: Callable[[Floats], Floats]) -> Kernel:
    def kernel(logits: Floats, labels: Ints) -> tuple[Floats, Floats]:
        proba, at = softmax(logits), (labels, np.arange(len(labels)))
        own = proba[at]
        proba[at] = own - 1
        return -np.log(own), proba

    return kernel


def by_numexpr() -> Kernel:
    import numexpr

    numexpr.set_num_threads(1)

    def softmax(logits: Floats) -> Floats:
        numexpr.evaluate("exp(z - top)", {"z": logits, "top": logits.max(axis=0)}, out=logits)
        logits *= 1 / logits.sum(axis=0)
        return logits

    return around(softmax)


def by_onnx_runtime() -> Kernel:
    import onnxruntime
    from onnx import TensorProto, helper

    given, found = ([helper.make_tensor_value_info(x, TensorProto.FLOAT, None)] for x in "zp")
    graph = helper.make_graph(
        [helper.make_node("Softmax", ["z"], ["p"], axis=0)], "s", given, found
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return around(lambda logits: session.run(None, {"z": logits})[0])


def measure(build: Callable[[], Kernel]) -> dict[str, float]:
    rng, start = np.random.default_rng(0), time.process_time()
    (kernel := build())(np.zeros((2, 2), np.float32), np.zeros(2, int))
    figures = {"Start-up, ms": 1e3 * (time.process_time() - start)}
    for classes, count in SHAPES:
        logits = rng.standard_normal((classes, count), np.float32)
        labels, seconds = rng.integers(classes, size=count), []
        for _ in range(REPEATS):
            own, start = logits.copy(), time.process_time()
            found = kernel(own, labels)
            seconds.append(time.process_time() - start)
        for ours, expected in zip(found, by_numpy()(logits, labels), strict=True):
            assert_allclose(ours, expected, atol=1e-3)
        figures[f"{classes} classes × {count:,} rows, µs"] = 1e6 * float(np.median(seconds))
    return figures


def main() -> None:
    builders = {
        "NumPy": by_numpy,
        "numba": by_numba,
        "numexpr": by_numexpr,
        "ONNX Runtime": by_onnx_runtime,
    }
    print(markdown(pd.DataFrame({name: measure(one) for name, one in builders.items()}).T, 0))


if __name__ == "__main__":
    main()

"""Taking each row's own label out of the logits that it is scored by.

A student never sees a held row, but the targets of its other rows came from a teacher that did. So
the row's label comes back to it, and on a few thousand rows accuracy looks up to two points better
than it is. The search's compared splits are taught without their held rows, and have no such echo.
Later rows keep theirs, which fades as the rows grow many.

Logits are class-major: (n_classes, n_samples).
"""

from dataclasses import dataclass

import numpy as np
import scipy

from redistill.arrays import Floats
from redistill.teachers.base import ClassTeacher
from redistill.teachers.kernel import KernelTeacher


@dataclass(frozen=True, eq=False)
class Echo:
    """The search's model and a student of it, as (n_models, n_classes, the compared rows)."""

    out_of_fold: Floats
    unseen: Floats  # From fits in which the row had no part at all.

    @classmethod
    def of(cls, teacher: ClassTeacher, oof_logits: Floats, held_out: Floats) -> "Echo":
        """`held_out` holds the kept model's logits, as the verdict compared them."""
        splits = teacher.problem.splits()
        pairs = [[logits[:, : splits[-1].stop] for logits in (oof_logits, held_out)]]
        if isinstance(teacher, KernelTeacher):  # A caller's estimator may be slow to fit.
            whole = teacher.targets(teacher.problem.whole)
            heard = [teacher.student_logits(whole, split) for split in splits]
            unheard = [teacher.student_logits(teacher.targets(split), split) for split in splits]
            pairs.append([np.hstack(heard), np.hstack(unheard)])
        return cls(*np.stack(pairs, axis=1))

    def removed_from(self, logits: Floats) -> Floats:
        """Find how much of each model a blend holds, by least squares, and swap it for `unseen`."""
        rows = self.unseen.shape[-1]
        members = _centred(self.out_of_fold).reshape(len(self.unseen), -1)
        shares = scipy.optimize.nnls(members.T, _centred(logits[:, :rows]).ravel())[0]
        logits = logits.copy()
        logits[:, :rows] += np.tensordot(shares, self.unseen - self.out_of_fold, 1)
        return logits


def _centred(logits: Floats) -> Floats:
    """Leave out each class's offset, and what a row adds to every class alike."""
    logits = logits - logits.mean(axis=-1, keepdims=True, dtype=float)
    return logits - logits.mean(axis=-2, keepdims=True)

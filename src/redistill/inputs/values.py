from redistill.inputs.cells import clean_text  # noqa: F401
from redistill.inputs.kinds import ValueReader  # noqa: F401

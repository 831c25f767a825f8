"""What a pass is, and how passes are run."""

from lodestore.engine.context import Context
from lodestore.engine.passes import Pass, function_pass, is_optimizable, module_pass
from lodestore.engine.report import Remark, Report
from lodestore.engine.runner import InternalError, PassError

__all__ = [
    "Context",
    "InternalError",
    "Pass",
    "PassError",
    "Remark",
    "Report",
    "function_pass",
    "is_optimizable",
    "module_pass",
]

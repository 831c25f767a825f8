"""What a pass is, and how passes are run."""

from lodestore.engine.context import Context
from lodestore.engine.passes import function_pass, is_optimizable, module_pass
from lodestore.engine.report import Remark, Report

__all__ = ["Context", "Remark", "Report", "function_pass", "is_optimizable", "module_pass"]

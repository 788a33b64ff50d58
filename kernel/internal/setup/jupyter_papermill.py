"""Lets papermill pass parameters to the manymodes kernel, by its %param command."""

from __future__ import annotations

import json
import re
from typing import Any

from papermill.engines import NBClientEngine
from papermill.models import Parameter
from papermill.translators import papermill_translators

__all__ = ["NBClientEngine"]

DECLARATION = re.compile(r"(?m)^(?:var +)?(\w+(?:, *\w+)*)(?: +([^\s:=][^=\n]*?))? *:?= *(.*?)(?: +// *(.*))?$")
PARAM_CALL = re.compile(r'nb\.Param(?:\[\w+\])?\("([^"]+)"')


class GoTranslator:
    """The two methods that papermill calls."""

    @staticmethod
    def codify(parameters: dict[str, Any], comment: str = "Parameters") -> str:
        """Return the cell that sets the parameters."""
        lines = [f"// {comment}"]
        for name, value in parameters.items():
            word = name if name.isidentifier() else json.dumps(name, ensure_ascii=False)
            lines.append(f"%param {word} {json.dumps(value, ensure_ascii=False, allow_nan=False, default=str)}")
        return "\n".join(lines)

    @staticmethod
    def inspect(cell: Any) -> list[Any]:
        """List what the cell that is tagged "parameters" declares."""
        found = []
        for names, kind, default, text in DECLARATION.findall(cell["source"]):
            found += [Parameter(name.strip(), kind or "None", default, text) for name in names.split(",")]
        known = {parameter.name for parameter in found}
        read = [name for name in PARAM_CALL.findall(cell["source"]) if name not in known]
        return found + [Parameter(name, "None", "", "") for name in read]


papermill_translators.register("manymodes", GoTranslator)

"""Execute one notebook, so that the same results give the same file."""

import logging
import os
import re
from collections.abc import Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from privtab.common.errors import PrivtabError
from privtab.common.notebook_output import KERNEL_METADATA

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def execute(
    source: Path, values: Mapping[str, Any], environment: Mapping[str, str], stop: Future[None]
) -> str:
    """Execute a notebook through papermill, and return it as text.

    The kernel is the only new process. It ends when this one does, or once `stop` is done. Only
    the kernel gets the `environment` and the notebook's folder, so threads may call this at once.
    """

    class Kernel(AsyncKernelManager):
        async def start_kernel(self: Any, **options: Any) -> None:  # type: ignore[override]
            # With nowhere to look, Jupyter takes this Python and not a user's own `python3`.
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
            options["extra_arguments"] += ["--log-level=ERROR"]
            await super().start_kernel(**options, env=os.environ | environment, cwd=source.parent)
            process = self.provisioner.process
            stop.add_done_callback(lambda _: process.kill())

    logging.getLogger("papermill").setLevel(logging.ERROR)
    notebook = jupytext.read(source)
    notebook.metadata = nbformat.from_dict(KERNEL_METADATA)
    kernel = {"kernel_manager_class": Kernel, "shutdown_kernel": "immediate"}
    try:
        done = papermill.execute_notebook(notebook, None, values, progress_bar=False, **kernel)
    except papermill.PapermillExecutionError as error:
        traceback = _COLOUR_CODE.sub("", "\n".join(error.traceback))
        raise PrivtabError(error.evalue if error.ename == "PrivtabError" else traceback) from None
    except DeadKernelError:
        raise PrivtabError("The kernel died, perhaps for lack of memory.") from None
    for cell in done.cells:
        tags = cell.metadata.get("tags")
        cell.metadata = {"tags": tags} if tags else {}  # the rest are times
        if cell.cell_type == "code":
            cell.outputs = _with_streams_joined(cell.outputs)
    return notebook_text(done.cells) + "\n"


def notebook_text(cells: list[Any]) -> str:
    """An `.ipynb` file with no random ids."""
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    return str(nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata=KERNEL_METADATA)))


def _with_streams_joined(outputs: list[Any]) -> list[Any]:
    """Where a kernel cuts its printed text depends on timing. nbclient would join past figures."""
    joined: list[Any] = []
    for output in outputs:
        if output.output_type == "stream" and joined and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        else:
            joined.append(output)
    return joined

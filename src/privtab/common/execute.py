"""The one notebook runner, for the book's pages and sweeps."""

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
    source: Path,
    values: Mapping[str, Any],
    environment: Mapping[str, str],
    cwd: Path | None = None,
    stop: Future[None] | None = None,
) -> str:
    """Execute a notebook through papermill, and return it as text.

    The kernel is the only new process. It ends when this one does, or once `stop` is done. Only
    the kernel gets `environment` and `cwd`, so threads may call this side by side.
    """

    class Kernel(AsyncKernelManager):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            # With nowhere to look, Jupyter takes this Python and not a user's own `python3`.
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
            options["extra_arguments"] += ["--log-level=ERROR"]
            variables = {**os.environ, **environment}
            await super().start_kernel(**options, env=variables, cwd=cwd or source.parent)
            if stop:
                provisioner: Any = self.provisioner
                process = provisioner.process
                stop.add_done_callback(lambda _: process.kill())

    logging.getLogger("papermill").setLevel(logging.ERROR)
    notebook = jupytext.read(source)
    notebook.metadata = nbformat.from_dict(KERNEL_METADATA)
    try:
        executed = papermill.execute_notebook(
            notebook,
            None,
            dict(values),
            progress_bar=False,
            kernel_manager_class=Kernel,
            shutdown_kernel="immediate",
        )
    except papermill.PapermillExecutionError as error:
        if error.ename == PrivtabError.__name__:
            raise PrivtabError(error.evalue) from None
        raise PrivtabError(_COLOUR_CODE.sub("", "\n".join(error.traceback))) from None
    except DeadKernelError:
        raise PrivtabError("The kernel died, perhaps for lack of memory.") from None
    return str(nbformat.writes(_without_run_details(executed))) + "\n"


def _without_run_details(notebook: Any) -> Any:
    """Drop times and random ids, so that the same results give the same file."""
    notebook.metadata = nbformat.from_dict(KERNEL_METADATA)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        tags = cell.metadata.get("tags")
        cell.metadata = nbformat.from_dict({"tags": tags} if tags else {})
        if cell.cell_type == "code":
            cell.outputs = _with_streams_joined(cell.outputs)
    return notebook


def _with_streams_joined(outputs: list[Any]) -> list[Any]:
    """Where a kernel cuts its printed text depends on timing."""
    joined: list[Any] = []
    for output in outputs:
        if output.output_type == "stream" and joined and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        else:
            joined.append(output)
    return joined

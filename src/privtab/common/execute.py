"""Execute one notebook's source through papermill."""

import logging
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import papermill
from nbclient.exceptions import DeadKernelError

from privtab.common.errors import PrivtabError

KERNEL_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "file_extension": ".py", "pygments_lexer": "ipython3"},
}
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def execute(
    source: Path, values: Mapping[str, Any], environment: Mapping[str, str], cwd: Path | None = None
) -> str:
    """The executed notebook as text. It sets the environment meanwhile: run one per process."""
    logging.getLogger("papermill").setLevel(logging.ERROR)
    notebook = jupytext.read(source)
    notebook.metadata = nbformat.from_dict(KERNEL_METADATA)
    with (
        tempfile.TemporaryDirectory() as folder,
        _environment({**environment, "JUPYTER_PATH": _own_kernel(Path(folder))}),
    ):
        nbformat.write(notebook, unexecuted := Path(folder, "input.ipynb"))
        try:
            executed = papermill.execute_notebook(
                unexecuted,
                None,
                dict(values),
                progress_bar=False,
                cwd=cwd or source.parent,
                shutdown_kernel="immediate",
            )
        except papermill.PapermillExecutionError as error:
            if error.ename == PrivtabError.__name__:
                raise PrivtabError(error.evalue) from None
            raise PrivtabError(_COLOUR_CODE.sub("", "\n".join(error.traceback))) from None
        except DeadKernelError:
            raise PrivtabError("The kernel died, perhaps for lack of memory.") from None
    return str(nbformat.writes(_without_run_details(executed))) + "\n"


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


def _own_kernel(folder: Path) -> str:
    """A user's own `python3` kernel may belong to another environment, so supply this one."""
    from ipykernel.kernelspec import write_kernel_spec

    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    write_kernel_spec(folder / "kernels" / "python3", {"argv": [*command, "--log-level=ERROR"]})
    return str(folder)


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

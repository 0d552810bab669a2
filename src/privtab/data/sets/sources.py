"""Find a file with a pinned hash: mirror, cache, publisher, then a wheel on the package index."""

import hashlib
import io
import os
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from privtab.common.errors import PrivtabError
from privtab.common.files import cache_folder, write_atomically

_TIMEOUT_SECONDS = 15


@dataclass(frozen=True)
class Source:
    """An entry of `sources.yml`, which explains the fields."""

    path: str
    hashes: list[str]
    url: str
    wheel: str = ""
    member: str = ""

    def read(self) -> bytes:
        """The content of the file, checked against its hash."""
        mirror, cached = os.environ.get("PRIVTAB_DATA"), cache_folder() / "data" / self.path
        if mirror and (path := Path(mirror, self.path)).is_file():
            if self._matches(content := path.read_bytes()):
                return content
            # The user put this file here on purpose, so a wrong one is reported, not passed over.
            raise PrivtabError(
                f"{path} is not the original file (expected sha256 {self.hashes[0]}). It may have "
                f"been edited or saved again: replace it from {self.url}, or unset PRIVTAB_DATA."
            )
        if not (cached.is_file() and self._matches(cached.read_bytes())):
            write_atomically(cached, self._download(cached))
        return cached.read_bytes()

    def _matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() in self.hashes

    def _download(self, cached: Path) -> bytes:
        failures = ""
        for origin, fetch in ((self.url, self._from_publisher), (self.wheel, self._from_wheel)):
            try:
                if origin and self._matches(content := fetch()):
                    return content
                failures += f"  {origin}: the download lacks the pinned hash\n" if origin else ""
            except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
                failures += f"  {origin}: {error}\n"
        raise PrivtabError(
            f"The data could not be fetched. Tried:\n{failures}Download {self.url} and save its "
            f"{cached.name} (sha256 {self.hashes[0]}) as {cached}\n"
            f"Or set PRIVTAB_DATA to a folder that holds {self.path}"
        )

    def _from_publisher(self) -> bytes:
        import pooch

        pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)(self.url, file := io.BytesIO(), None)
        is_zip = self.url.endswith(".zip")
        return zipfile.ZipFile(file).read(Path(self.path).name) if is_zip else file.getvalue()

    def _from_wheel(self) -> bytes:
        # Wheels only: pip would run a source distribution's build script.
        pip = [sys.executable, "-m", "pip", "download", "--only-binary=:all:", "--retries=1"]
        pip += ["--no-deps", "--ignore-requires-python", "--no-color"]  # only a data file is taken
        with tempfile.TemporaryDirectory() as scratch:
            run = subprocess.run([*pip, "-d", scratch, self.wheel], capture_output=True, text=True)
            if run.returncode:
                raise OSError(run.stderr.strip().rpartition("\n")[2] or "pip failed")
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                return wheel.read(self.member)


def open_pinned(path: str) -> io.BytesIO:
    """The file that `sources.yml` lists under `path`. The first call downloads it."""
    entries = yaml.safe_load(Path(__file__).with_name("sources.yml").read_bytes())
    return io.BytesIO(Source(path, **entries[path]).read())

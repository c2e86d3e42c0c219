"""The release that targets of speed are set against."""

import shutil
import subprocess
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from benchmarks.measuring import HERE

RELEASE = "3ca7a32"


def package_of_release(folder: Path) -> Path | None:
    """A folder to import the release from."""
    command = ["git", "-C", str(HERE.parent), "archive", "--format=zip", RELEASE, "gss_assets"]
    if not shutil.which("git") or (archive := subprocess.run(command, capture_output=True, check=False)).returncode:
        print(f"  git cannot give the commit {RELEASE} here, so the comparison with it is skipped.")
        return None
    ZipFile(BytesIO(archive.stdout)).extractall(folder)
    return folder

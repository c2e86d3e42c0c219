"""The archive of Spark's classes, with a real JVM and a list of two classes."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import pytest

from gss_assets.loading.backends.spark import class_archive
from gss_assets.loading.backends.spark.class_archive import ClassArchive
from gss_assets.loading.backends.spark.local_jvm import may_archive
from gss_assets_tests.support.needs import missing

LISTING_RUN = """
import sys
from pathlib import Path
from gss_assets.loading.backends.spark.class_archive import ClassArchive

archive = ClassArchive(Path(sys.argv[1]))
[option] = archive.jvm_options()
Path(option.partition("=")[2]).write_text("java/lang/Object\\njava/lang/String\\n@lambda-pro")
archive.jvm_started(sys.argv[2:], is_sharing=True)
print("listing", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def java():
    return shutil.which("java") or missing("Java is not installed")


def test_one_run_lists_the_classes_and_later_ones_get_an_archive_until_the_jvm_refuses_it(tmp_path, java):
    def shares():
        archive = ClassArchive(folder)
        said = subprocess.run([java, *archive.jvm_options(), "-version"], capture_output=True, text=True, check=True)
        assert not said.stdout
        archive.jvm_started([java], is_sharing="sharing" in said.stderr)
        return "sharing" in said.stderr

    file = ClassArchive(folder := tmp_path / "a b").file
    command = [sys.executable, "-c", LISTING_RUN, folder, java]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"listing\n"
        assert (ClassArchive(folder).jvm_options(), file.exists()) == ([], False)
        run.kill()
    deadline = time.monotonic() + 300
    while not file.exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert (shares(), file.exists()) == (True, True)

    content = bytearray(file.read_bytes())
    content[8192:16384] = b"\xaa" * 8192
    file.unlink()
    file.write_bytes(content)
    assert (shares(), file.exists()) == (False, False)


def test_a_failed_try_leaves_its_log_and_no_archive_and_is_repeated_after_a_week(tmp_path, java):
    archive = ClassArchive(tmp_path)
    (tmp_path / "classes.txt").write_text("java/lang/Object\n")
    (tmp_path / "unfinished.jsa").write_text("left by a kill")
    with pytest.raises(subprocess.CalledProcessError):
        archive.make([java, "-Xmx1k"])
    log = tmp_path / "making.log"
    assert "heap" in log.read_text()
    assert (list(tmp_path.glob("*.jsa")), archive.jvm_options()) == ([], [])
    os.utime(log, (0, time.time() - 8 * 24 * 3600))
    assert "DumpLoadedClassList" in archive.jvm_options()[0]


def test_a_folder_that_cannot_be_written_or_has_little_room_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert ClassArchive(tmp_path / "file/classes").jvm_options() == []
    with mock.patch.object(class_archive, "_FREE_BYTES", 2**62):
        assert ClassArchive(tmp_path).jvm_options() == []


def test_a_site_with_jvm_options_of_its_own_gets_no_archive():
    jars, folder = [Path("/jars/delta.jar")], Path("/a b")
    with mock.patch.dict(os.environ, clear=True):
        assert may_archive({}, jars, folder)
        assert not may_archive({}, [], folder)
        assert not may_archive({}, jars, Path("/a:b"))
        assert not may_archive({"spark.driver.extraJavaOptions": "-Xss4m"}, jars, folder)
        os.environ["SPARK_SUBMIT_OPTS"] = "-Xss4m"
        assert not may_archive({}, jars, folder)

import errno
import os
from pathlib import Path

import pytest

from dragsim.runtime.files import write_atomic


def test_a_failed_write_leaves_the_old_file_and_no_litter(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("out").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*out"):
        write_atomic("out", "new")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("out", "old")]


def test_links_and_permissions_are_kept():
    Path("real").touch(mode=0o600)
    Path("link").symlink_to("real")
    write_atomic("link", "ρ")
    assert Path("link").is_symlink()
    assert Path("real").read_bytes() == "ρ".encode()
    assert Path("real").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_atomic("pipe", "text")
    assert os.read(reader, 9) == b"text"
    os.close(reader)

import os

import pytest

from vhtools.formats.atomic import atomic_write


def test_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "a.npy"
    target.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(target) as stream:
        stream.write(b"new")
        assert list(tmp_path.glob("*.npy")) == [target]
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_new_files_follow_the_umask_and_private_ones_stay_private(tmp_path):
    (tmp_path / "private").touch(0o600)
    previous = os.umask(0o022)
    try:
        for name in ("new", "private"):
            with atomic_write(tmp_path / name) as stream:
                stream.write(b"data")
    finally:
        os.umask(previous)
    assert (tmp_path / "new").stat().st_mode & 0o777 == 0o644
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600

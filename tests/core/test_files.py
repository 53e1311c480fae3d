import os
from unittest.mock import patch

import pytest

from orangecontrib.rules.core.files import save_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="links and modes")


def test_text_is_written_as_it_is(tmp_path):
    save_text(tmp_path / "a", "old")
    save_text(tmp_path / "a", "年\r\nb\n", encoding="utf-8-sig")
    assert (tmp_path / "a").read_bytes() == "\ufeff年\r\nb\n".encode()
    assert os.listdir(tmp_path) == ["a"]


@pytest.mark.parametrize("step", ["os.fsync", "pathlib.Path.replace"])
def test_failed_save_leaves_the_old_file(tmp_path, step):
    save_text(tmp_path / "a", "old")
    with patch(step, side_effect=OSError(28, "No space left")), pytest.raises(OSError) as failure:
        save_text(tmp_path / "a", "new")
    assert failure.value.filename == str(tmp_path / "a")
    assert (tmp_path / "a").read_text() == "old"
    assert os.listdir(tmp_path) == ["a"]


def test_missing_folder_and_folder_as_target_are_errors(tmp_path):
    with pytest.raises(FileNotFoundError, match="rules.txt"):
        save_text(tmp_path / "gone" / "rules.txt", "")
    with pytest.raises(PermissionError):
        save_text(tmp_path, "")


@posix_only
def test_links_and_permissions_stay(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    save_text(link, "new")
    assert link.is_symlink() and real.read_text() == "new"
    assert real.stat().st_mode & 0o777 == 0o600

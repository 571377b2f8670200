"""What a run in place keeps of a file beside its content, and how it meets other programs' saves."""

import errno
import os
import struct
from pathlib import Path

import pytest
from helpers import encoded, files_in, screenshot

from quantize import QuantizeError, attributes, reduce_image
from quantize.image import pipeline

ORIGINAL = encoded(screenshot(), "PNG")

# Linux keeps access control lists in these extended attributes: a version, then (tag, permissions, id) for each entry.
FILE_ACL = "system.posix_acl_access"
FOLDER_ACL = "system.posix_acl_default"
ACL_ENTRIES = [
    (0x01, 0o6, -1),  # the owner may read and write
    (0x02, 0o6, 1234),  # and so may this user
    (0x04, 0o4, -1),  # the group may read
    (0x10, 0o6, -1),  # the mask
    (0x20, 0o0, -1),  # others may do nothing
]
ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in ACL_ENTRIES)


@pytest.fixture
def path(folder):
    """Return the path of a picture that a run would shrink."""
    path = Path("a.png")
    path.write_bytes(ORIGINAL)
    return path


def set_attribute_or_skip(path, name, value):
    try:
        os.setxattr(path, name, value)
    except AttributeError, OSError:
        pytest.skip(f"this file system has no {name}")


def test_a_read_only_file_is_left(run, path):
    path.chmod(0o444)
    assert "a.png: kept, as it is read-only" in run(path, "--in-place").err
    assert path.read_bytes() == ORIGINAL


def test_hard_links_stay_one_file(run, path):
    os.link(path, "b.png")
    assert "(hard links), which would be split from it (2 files)" in run(".", "--in-place").err
    assert path.samefile("b.png")
    assert path.read_bytes() == ORIGINAL


@pytest.mark.parametrize("options", ["--in-place", "-f -o a.png"])
@pytest.mark.parametrize(("name", "value"), [("user.xdg.tags", b"approved"), (FILE_ACL, ACL)], ids=["tag", "ACL"])
def test_a_replaced_file_keeps_an_extended_attribute(run, path, name, value, options):
    set_attribute_or_skip(path, name, value)
    mode = path.stat().st_mode
    run(path, *options.split())
    assert path.stat().st_size < len(ORIGINAL)
    assert os.getxattr(path, name) == value
    assert path.stat().st_mode == mode


def test_a_replaced_file_does_not_gain_its_folders_access_list(run, path):
    set_attribute_or_skip(".", FOLDER_ACL, ACL)
    run(path, "--in-place")
    assert path.stat().st_size < len(ORIGINAL)
    assert FILE_ACL not in os.listxattr(path)


def test_a_file_is_left_if_its_attributes_cannot_be_copied(path, monkeypatch):
    path.chmod(0o741)
    monkeypatch.setattr(attributes.Attributes, "give_to", lambda _self, _path: None)
    assert "permissions" in reduce_image(path, in_place=True).passed_because
    assert path.read_bytes() == ORIGINAL


def test_where_attributes_are_not_visible_the_file_itself_is_written(path, monkeypatch):
    monkeypatch.setattr(attributes, "EXTENDED_ARE_VISIBLE", False)
    inode = path.stat().st_ino
    picture = reduce_image(path, in_place=True)
    assert len(picture.data) < len(ORIGINAL)
    assert path.read_bytes() == picture.data
    assert path.stat().st_ino == inode


def test_a_failed_write_over_the_file_leaves_a_whole_copy(path, monkeypatch):
    expected = reduce_image(path, in_place=True).data
    path.write_bytes(ORIGINAL)
    real_fsync = os.fsync

    def fail_on_the_file_itself(descriptor):
        if os.fstat(descriptor).st_ino == path.stat().st_ino:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        real_fsync(descriptor)

    monkeypatch.setattr(attributes, "EXTENDED_ARE_VISIBLE", False)
    monkeypatch.setattr(os, "fsync", fail_on_the_file_itself)
    with pytest.raises(QuantizeError, match="may be damaged") as refusal:
        reduce_image(path, in_place=True)
    copy = Path(str(refusal.value).rpartition("a whole copy is in ")[2])
    assert copy.read_bytes() == expected


def save_without_changing_size_or_time(path):
    status = path.stat()
    path.write_bytes(ORIGINAL[::-1])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def save_by_renaming(path):
    draft = Path("draft")
    draft.write_bytes(b"newer")
    draft.replace(path)


@pytest.mark.parametrize("interfere", [save_without_changing_size_or_time, save_by_renaming, Path.unlink])
def test_what_another_program_does_during_the_run_stays(path, monkeypatch, interfere):
    real_reduce = pipeline.reduce
    left_by_the_other = {}

    def interfere_then_reduce(*arguments, **keywords):
        interfere(path)
        left_by_the_other.update(files_in())
        return real_reduce(*arguments, **keywords)

    monkeypatch.setattr(pipeline, "reduce", interfere_then_reduce)
    picture = reduce_image(path, in_place=True)
    assert picture.passed_through
    assert "another program" in picture.passed_because
    assert files_in() == left_by_the_other

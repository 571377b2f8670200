"""What a run in place keeps of a file beside its content, and how it meets other programs' saves."""

import os
import struct
from pathlib import Path

import pytest
from helpers import encoded, screenshot

from quantize import attributes, reduce_image
from quantize.image import pipeline

ACL, FOLDER_ACL = "system.posix_acl_access", "system.posix_acl_default"
# Linux's form of: the owner and user 1234 may read and write, the group may read, and others nothing.
ACL_ENTRIES = [(0x01, 6, -1), (0x02, 6, 1234), (0x04, 4, -1), (0x10, 6, -1), (0x20, 0, -1)]
ACL_VALUE = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in ACL_ENTRIES)
ORIGINAL = encoded(screenshot(), "PNG")


@pytest.fixture
def path(run):
    Path("a.png").write_bytes(ORIGINAL)
    return Path("a.png")


def set_attribute(path, name, value):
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
    assert run(".", "--in-place").err.count("hard links") == 2
    assert path.samefile("b.png") and path.read_bytes() == ORIGINAL


@pytest.mark.parametrize("how", [["--in-place"], ["-f", "-o", "a.png"]])
@pytest.mark.parametrize(("name", "value"), [("user.xdg.tags", b"approved"), (ACL, ACL_VALUE)])
def test_extended_attributes_and_access_lists_stay(run, path, name, value, how):
    set_attribute(path, name, value)
    mode = path.stat().st_mode
    run(path, *how)
    assert path.stat().st_size < len(ORIGINAL)
    assert (os.getxattr(path, name), path.stat().st_mode) == (value, mode)


def test_a_file_does_not_gain_its_folders_access_list(run, path):
    set_attribute(".", FOLDER_ACL, ACL_VALUE)
    run(path, "--in-place")
    assert path.stat().st_size < len(ORIGINAL)
    assert ACL not in os.listxattr(path)


def test_a_file_is_left_if_its_attributes_cannot_be_copied(path, monkeypatch):
    path.chmod(0o741)
    monkeypatch.setattr(attributes.Attributes, "give_to", lambda _self, _path: None)
    assert "permissions" in reduce_image(path, in_place=True).passed_because
    assert path.read_bytes() == ORIGINAL


def test_where_attributes_are_not_visible_the_file_itself_is_written(path, monkeypatch):
    monkeypatch.setattr(attributes, "EXTENDED_ARE_VISIBLE", False)
    inode = path.stat().st_ino
    picture = reduce_image(path, in_place=True)
    assert (path.stat().st_ino, path.read_bytes()) == (inode, picture.data)
    assert len(picture.data) < len(ORIGINAL)


def save_with_the_same_size_and_time(path):
    status = path.stat()
    path.write_bytes(ORIGINAL[::-1])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def save_by_renaming(path):
    Path("draft").write_bytes(b"newer")
    Path("draft").replace(path)


@pytest.mark.parametrize("save", [save_with_the_same_size_and_time, save_by_renaming, Path.unlink])
def test_what_another_program_does_during_the_run_stays(path, monkeypatch, save):
    reduce, saved = pipeline.reduce, {}

    def reduce_while_saved(*arguments):
        save(path)
        saved.update({file: file.read_bytes() for file in Path().iterdir()})
        return reduce(*arguments)

    monkeypatch.setattr(pipeline, "reduce", reduce_while_saved)
    picture = reduce_image(path, in_place=True)
    assert picture.passed_through and "another program" in picture.passed_because
    assert {file: file.read_bytes() for file in Path().iterdir()} == saved

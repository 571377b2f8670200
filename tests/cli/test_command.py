"""Batches, pipes, terminals and safe writes."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    CASES,
    COMMAND,
    FOUR,
    FOUR_TABLE,
    MARBLE,
    PHOTO,
    POINTS,
    on_terminal,
    opened,
    palette,
    rgba,
    small_photo,
)

import quantize
from quantize.cli.flags import all_options, flag


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


@pytest.fixture
def assets(run):
    Path("assets/deep").mkdir(parents=True)
    small_photo().save("assets/a.jpg", quality=20)
    shutil.copy(MARBLE, "assets/deep/b.png")
    shutil.copy(CASES / "anim_once.gif", "assets/c.gif")
    Path("assets/notes.txt").write_text("not an image")
    Path("assets/._a.jpg").write_text("what macOS leaves")


def test_the_command_and_the_library_agree_whatever_the_threads(run):
    shutil.copy(PHOTO, "image.png")
    assert run("image.png", "--threads", 1).stdout == b""
    assert Path("image-q.png").read_bytes() == run("--threads", 3, stdin=PHOTO.read_bytes()).stdout
    np.testing.assert_array_equal(rgba("image-q.png"), rgba(quantize.palettize(opened(PHOTO))))
    np.testing.assert_array_equal(rgba("image-q.png"), rgba(run("image-q.png", "-o", "-").stdout))


def test_a_tree_is_mirrored_and_one_bad_file_stops_no_other(run, assets):
    Path("assets/bad.png").write_bytes(PHOTO.read_bytes()[:5000])
    done = run("assets", "-o", "dist/", status=1)
    assert tree("dist") == ["a.png", "c.gif", "deep/b.png"]
    assert "bad.png: is a damaged" in done.err and "total: 3 files done, 1 failed" in done.err


@pytest.mark.parametrize("arguments", [["assets"], ["assets", "-o", "assets/out/"], ["assets", "--skip-if-larger"]])
def test_a_second_run_does_not_take_the_first_ones_outputs(run, assets, arguments):
    run(*arguments)
    first = tree("assets")
    run(*arguments, "-f")
    assert tree("assets") == first and len(first) == 8


def test_two_inputs_may_not_share_an_output(run, assets):
    shutil.copy(MARBLE, "assets/a.png")
    assert "would share its output" in run("assets", "-o", "dist/", "-f", status=1).err
    assert tree("dist") == ["c.gif", "deep/b.png"]


def test_skip_if_larger_passes_the_input_through_under_its_own_extension(run, assets):
    run("assets", "-o", "dist/", "--skip-if-larger")
    assert Path("dist/a.jpg").read_bytes() == Path("assets/a.jpg").read_bytes() and not Path("dist/a.png").exists()
    assert Path("dist/deep/b.png").stat().st_size < MARBLE.stat().st_size
    grows = (CASES / "grows_when_quantized.png").read_bytes()
    assert run("--skip-if-larger", stdin=grows).stdout == grows


def test_every_output_carries_the_shared_palette(run, assets):
    run(
        "assets",
        "--shared",
        "-k",
        16,
        "--lock",
        "#000000,#ffffff",
        "--format",
        "png",
        "-o",
        "out/",
        "--save-table",
        "all.hex",
    )
    colors = quantize.as_palette("all.hex")
    assert len(colors) == 16 and colors[:2, :3].tolist() == [[0] * 3, [255] * 3]
    for name in tree("out"):
        np.testing.assert_array_equal(palette(Path("out", name)), colors)


@pytest.mark.parametrize("option", ["-o", "--save-table", "--report", "--plot"])
def test_no_file_is_replaced_without_f(run, refused, option):
    Path("old").write_text("precious")
    Path("old").chmod(0o640)
    assert "-f" in refused(POINTS, "-k", 2, option, "old") and Path("old").read_text() == "precious"
    run(POINTS, "-k", 2, option, "old", "-f")
    assert Path("old").read_bytes() != b"precious" and Path("old").stat().st_mode & 0o777 == 0o640


def test_a_failed_write_leaves_the_old_file(refused):
    shutil.copy(PHOTO, "image.png")
    message = refused(
        "image.png", "-o", "image.png", "-f", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
    )
    assert "cannot write" in message and Path("image.png").read_bytes() == PHOTO.read_bytes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_amid_a_write_leaves_the_old_file(run, number):
    Path("model.csv").write_bytes(FOUR_TABLE)
    Path("out.csv").write_text("old")
    arguments = [*COMMAND, "--map", "model.csv", "--emit", "labels", "-o", "out.csv", "-f"]
    with subprocess.Popen(
        arguments,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: [signal.signal(one, signal.SIG_DFL) for one in (signal.SIGINT, signal.SIGHUP)],
    ) as process:
        process.stdin.write(b"x,y\n" + b"1,2\n" * 100_000)
        process.stdin.flush()
        while not list(Path().glob(".quantize-*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait() == -number and process.stderr.read() == b""
    assert Path("out.csv").read_text() == "old"
    assert number == signal.SIGKILL or tree(".") == ["model.csv", "out.csv"]


def test_output_goes_through_devices_pipes_and_links(run, refused):
    run("-k", 2, "-o", "/dev/null", stdin=FOUR.encode())
    assert run("-k", 2, "-o", "/dev/stdout", stdin=FOUR.encode()).stdout == FOUR_TABLE
    os.mkfifo("pipe")
    with subprocess.Popen(["cat", "pipe"], stdout=subprocess.PIPE) as reader:
        run("-k", 2, "-o", "pipe", stdin=FOUR.encode())
        assert reader.stdout.read() == FOUR_TABLE
    Path("link").symlink_to("real.csv")
    run("-k", 2, "-o", "link", "-f", stdin=FOUR.encode())
    assert Path("link").is_symlink() and Path("real.csv").read_bytes() == FOUR_TABLE


def test_a_closed_pipe_ends_quietly_even_on_endless_input(run):
    Path("model.csv").write_bytes(FOUR_TABLE)
    line = f"yes 1,2 | {' '.join(COMMAND)} --map model.csv --emit labels | head -n 1"
    done = subprocess.run(line, shell=True, capture_output=True, timeout=60)
    assert (done.stdout, done.stderr) == (b"1,2,0\n", b"")


def test_on_a_terminal(run, assets):
    status, shown = on_terminal()
    assert status == 0 and b"Clustering" in shown and b"dither" in shown
    status, shown = on_terminal(MARBLE, "-o", "-")
    assert status == 1 and b"not written to a terminal" in shown and b"PNG" not in shown
    assert b"\x1b[38;2;" in on_terminal(MARBLE, "-k", 5, "--emit", "table")[1]
    assert b"3/3" in on_terminal("assets", "-o", "dist/")[1]
    Path("in.csv").write_text("note,x\n\x1b[2J,1\n")
    shown = on_terminal("in.csv", "-k", 1, "--emit", "labels")[1]  # a progress bar may add escapes of its own
    assert b"[2J,1,0" in shown and b"\x1b[2J" not in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([POINTS], "needs -k"),
        ([POINTS, "-k", 0], "-k must"),
        ([POINTS, "-k", 65_537], "65,536"),
        ([POINTS, "-k", "many"], "-k"),
        ([POINTS, "-k", 2, "--tol", "nan"], "--tol must"),
        ([POINTS, "-k", 2, "--dither", "none"], "is for images"),
        ([POINTS, "-k", 2, "--format", "gpl"], "cannot be written as gpl"),
        ([POINTS, "-k", 2, "--report", "-"], "written over"),
        ([POINTS, MARBLE, "-k", 2], "-o DIR/"),
        ([MARBLE, "-k", 257], "256"),
        ([MARBLE, "--colour"], "--colour"),
        ([MARBLE, "--method", "median"], "median"),
        ([MARBLE, "--lossy", 101], "--lossy must"),
        ([MARBLE, "--max-size", "big"], "must be a size"),
        ([MARBLE, "--lock", "#ggg"], "not a color"),
        ([MARBLE, "--map", "#000", "--merge", 1], "--merge"),
        ([MARBLE, "--columns", "x"], "is for tables"),
        ([MARBLE, "-o", "out.jpg"], "does not write .jpg"),
        ([MARBLE, "--save-table", MARBLE, "-f"], "cannot be written as png"),
    ],
)
def test_wrong_usage_gets_one_line_and_status_2(refused, arguments, message):
    assert message in refused(*arguments, status=2)


def test_missing_and_empty_inputs_get_one_line(refused):
    Path("empty").mkdir()
    assert "gone.png: cannot be read" in refused("gone.png")
    assert "stdin: is empty" in refused("-k", 2)
    assert "holds no images" in refused("empty")
    assert "--map gone.gpl" in refused(MARBLE, "--map", "gone.gpl", "-o", "out.png")
    assert "cannot write" in refused(MARBLE, "-o", "no/such/folder.png")


def test_a_closed_stdout_gets_one_line(refused):
    assert "cannot write to stdout" in refused(POINTS, "-k", 2, preexec_fn=lambda: os.close(1))


def test_h_is_one_screen_and_help_has_every_option(run):
    brief, full = run("-h").stdout.decode(), run("--help", env={**os.environ, "COLUMNS": "200"}).stdout.decode()
    assert len(brief.splitlines()) <= 45 and max(map(len, brief.splitlines())) <= 80
    assert all(word in brief for word in ("PNG", "CSV", "--colors", "Examples"))
    assert all(flag(name) in full for name in all_options())


def test_colors_is_another_name_for_k(run):
    assert run(MARBLE, "--colors", 5, "--format", "hex").stdout == run(MARBLE, "-k", 5, "--format=HEX").stdout


def test_a_summary_names_only_the_options_that_were_given(run):
    assert "--" not in run(PHOTO, "-o", "a.png").err and "--tol" in run(PHOTO, "-o", "b.png", "--tol", 0.01).err


def test_one_long_job_shows_progress_on_a_terminal(run):
    os.mkfifo("slow")
    script = "exec >slow; yes 1,2 | head -n 3000000; until [ -e seen ]; do sleep 0.05; done"
    with subprocess.Popen(["sh", "-c", script]):
        status, shown = on_terminal(
            "slow", "-k", 1, "--threads", 1, watch=lambda text: b"rows: " in text and Path("seen").touch()
        )
    assert status == 0 and b"0,1,2,3000000" in shown


def test_the_full_help_shows_no_python_types(run):
    shown = run("--help", env={**os.environ, "COLUMNS": "200"}).stdout.decode()
    assert "quantize [OPTIONS] [INPUT]...\n" in re.sub(" +\n", "\n", shown)
    assert "--in-place" in shown
    assert not re.search(r"<\w", shown)


def test_values_are_the_same_when_typer_converts_them(run):
    arguments = ["-k", "2", "--seed", "3", "--tol", "1e-3", "--header"]
    program = (
        "import typer.core, quantize.cli.command as command, quantize.__main__ as entry;"
        "command._CommandWithoutConversion = typer.core.TyperCommand; entry.main()"
    )
    done = subprocess.run([sys.executable, "-c", program, POINTS, *arguments], capture_output=True, check=True)
    assert done.stdout == run(POINTS, *arguments).stdout


@pytest.mark.parametrize(("option", "typed"), [("--seed", "1.5"), ("--seed", "x"), ("--tol", "1,5"), ("--tol", "")])
def test_a_value_of_the_wrong_type_is_refused_in_our_words(refused, option, typed):
    assert re.search(rf"{option} must be a .*number.*, not '{typed}'", refused(POINTS, "-k2", option, typed, status=2))


def test_quiet_and_version(run):
    assert run("-k", 2, "-q", stdin=FOUR.encode()).err == ""
    assert run("--version").stdout.decode() == f"quantize {quantize.__version__}\n"


@pytest.mark.parametrize(("source", "unwanted"), [(MARBLE, "pyarrow"), (POINTS, "PIL")])
def test_nothing_heavy_is_imported_unless_it_is_used(run, source, unwanted):
    log = run(source, "-k", 5, "-o", "out", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).err
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "numpy" in imported and not imported & {
        unwanted,
        "pydantic",
        "rich",
        "dask",
        "distributed",
        "matplotlib",
        "pandas",
    }


@pytest.mark.parametrize(
    ("option", "module", "extra"),
    [("--plot=p.png", "matplotlib", "plot"), ("--scheduler=local", "distributed", "distributed")],
)
def test_a_missing_extra_says_how_to_install_it(option, module, extra):
    program = f"import sys; sys.modules['{module}'] = None; from quantize.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", program, POINTS, "-k2", option], capture_output=True, text=True)
    assert done.returncode == 2 and f"pip install '.[{extra}]'" in done.stderr


@pytest.mark.parametrize("width", [0, 1, 2, 5])
def test_plots_are_drawn_with_names_as_text(run, width):
    if width:
        np.savetxt(
            "$\\bad{$",
            np.random.default_rng(0).random((300, width)),
            header=" ".join(f"$\\x{i}$" for i in range(width)),
        )
    else:
        shutil.copy(MARBLE, "$\\bad{$")
    run("$\\bad{$", "-k", 4, "--compare", "--plot", "plot.png", "-o", "out")
    assert len(np.unique(rgba("plot.png").view(np.uint32))) > 100


def test_the_plain_build_gives_the_same_bytes_as_the_avx2_one(run):
    plain = {**os.environ, "NPY_DISABLE_CPU_FEATURES": "AVX2 X86_V3", "PYTHONVERBOSE": "1"}
    for source in (MARBLE, POINTS):
        done = subprocess.run([*COMMAND, source, "-k50", "-o-"], capture_output=True, check=True, env=plain)
        assert b"avx2/nearest" not in done.stderr and done.stdout == run(source, "-k50", "-o-").stdout

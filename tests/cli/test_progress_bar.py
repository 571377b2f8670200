"""The progress bar lets the command's lines through."""

from quantize.cli import console, progress_bar


def test_lines_are_shown_after_a_bar_that_starts_while_stderr_is_muted(capfd, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(console, "on_terminal", lambda: True)
    monkeypatch.setattr(progress_bar, "DELAY_SECONDS", 3600)  # the test starts the bar in the timer's place
    with progress_bar.ProgressBar(1, shown=True) as bar:
        with console.muted_for_children():
            bar._start()
        console.say("the summary")
    assert "the summary" in capfd.readouterr().err
